// A post's images, video and other attachments.

import { element } from "../dom.js";
import { outLink } from "./text.js";

/** @import { Client, Media, Post } from "../../js/index.js" */

/**
 * @param {Client} client
 * @param {Post} post
 */
export function attachments(client, post) {
  const { kind, url, media } = post;
  const isVideo = (/** @type {Media} */ each) => kind === "video" && each === source;
  const isImage = (/** @type {Media} */ each) => !isVideo(each) && (kind === "image" || !!each.width);
  const source = media.find((each) => each.duration_seconds) ?? media[0] ?? (url ? { url } : null);
  const images = media.filter(isImage);
  const others = media.filter((each) => !isImage(each) && !isVideo(each));
  return [
    source && isVideo(source) && player(client, post, source),
    images.length > 0 && element("div", { className: "images" }, ...images.map((each) => picture(client, each))),
    url && link({ url }),
    ...others.map(link),
  ];
}

/**
 * @param {Client} client
 * @param {Media} media
 */
function picture(client, { url, alt, width, height }) {
  const image = element("img", { loading: "lazy", alt: alt || "An image with no description" });
  // So that its room is kept while it loads.
  if (width && height) Object.assign(image, { width, height });
  const link = element("a", { href: url, target: "_blank", rel: "noopener nofollow ugc" }, image);
  void client.showImage(image, url).then(() => {
    if (!image.src.startsWith("blob:")) return;
    // It took the token, which a new tab would not send.
    const onclick = () => (document.fullscreenElement ? document.exitFullscreen() : image.requestFullscreen?.());
    link.replaceWith(element("button", { type: "button", title: "Full screen", onclick }, image));
  });
  return link;
}

/**
 * Nothing is fetched from the video's host until the reader presses play.
 * @param {Client} client
 * @param {Post} post
 * @param {Media} media
 */
function player(client, post, { url, alt }) {
  const ariaLabel = alt || post.title || "Video";
  const video = element("video", { preload: "none", src: url, controls: true, playsInline: true, ariaLabel });
  client.trackPlayback(post, video);
  return video;
}

/** @param {Media} media */
function link({ url, alt }) {
  return element("p", { className: "attached" }, outLink(url, alt || url));
}
