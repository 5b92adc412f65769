// Images for a post that is being written. Each is uploaded as soon as it is chosen.

import { element } from "../dom.js";
import { button, icon } from "./controls.js";

/** @import { Media } from "../../js/index.js" */

/** @param {import("../screen.js").Screen} screen */
export function imagePicker(screen) {
  const previews = element("div", { className: "previews" });
  /** @type {Map<HTMLElement, {upload: Promise<Media>, alt: HTMLInputElement}>} */
  const chosen = new Map();
  const accept = "image/jpeg,image/png,image/gif,image/webp";
  const files = element("input", { type: "file", accept, multiple: true, hidden: true });
  const pick = button(icon("image"), () => files.click(), "quiet pick");
  pick.ariaLabel = pick.title = "Add an image";

  const add = async (/** @type {File} */ file) => {
    const label = "Describe the image";
    const alt = element("input", { ariaLabel: label, placeholder: "Description", dir: "auto" });
    const picture = element("span", { className: "thumbnail" }, icon("image"));
    const drop = () => {
      if (row.contains(document.activeElement)) pick.focus();
      // To the form it is another draft now.
      row.dispatchEvent(new Event("input", { bubbles: true }));
      chosen.delete(row);
      row.remove();
    };
    /** @type {HTMLElement} */
    const row = element("div", { className: "row" }, picture, alt, button("Remove", drop, "quiet"));
    const upload = screen.client.uploadImage(file);
    chosen.set(row, { upload, alt });
    previews.append(row);
    upload.catch(drop);
    picture.replaceChildren(element("img", { src: (await upload).url, alt: file.name }));
  };
  files.onchange = () => {
    for (const file of files.files ?? []) void screen.attempt(() => add(file));
    files.value = "";
  };

  return {
    control: element("span", { className: "picker" }, pick, files),
    previews,
    /** Waits for the uploads that are under way. */
    media: () =>
      Promise.all(
        [...chosen.values()].map(async ({ upload, alt }) => ({
          ...(await upload),
          alt: alt.value.trim() || undefined,
        })),
      ),
    clear() {
      chosen.clear();
      previews.replaceChildren();
    },
  };
}
