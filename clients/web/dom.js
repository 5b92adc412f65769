// Building the page. Text only ever enters it as text nodes and properties, never as markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string | null | undefined | false)} children Those that are empty are left out.
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flatMap((child) => child || []));
  return node;
}

/**
 * @param {string} selector
 * @param {ParentNode} within
 * @returns {any}
 */
export function find(selector, within = document) {
  return within.querySelector(selector);
}

/** @param {string} id The template that replaces what the page shows. */
export function showScreen(id) {
  find("main").replaceChildren(find(`template#${id}`).content.cloneNode(true));
}

/**
 * Runs the action at each submit, one at a time. If it fails, the form keeps what was typed and says why.
 * @param {HTMLFormElement} form
 * @param {() => Promise<unknown>} action
 * @param {HTMLElement} problem
 */
export function onSubmit(form, action, problem = find(".problem", form)) {
  const button = find("button:not([type=button])", form);
  const field = find("textarea", form) ?? find("input", form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (field.readOnly) return;
    // A button that is really disabled would lose the focus.
    button.ariaDisabled = String((field.readOnly = true));
    if (await attempt(action, problem)) form.reset();
    button.ariaDisabled = String((field.readOnly = false));
  };
}

/**
 * @param {() => Promise<unknown>} action
 * @param {HTMLElement} problem Shows the error, if there is one.
 */
export async function attempt(action, problem) {
  problem.textContent = "";
  try {
    await action();
    return true;
  } catch (error) {
    problem.textContent = /** @type {Error} */ (error).message;
    return false;
  }
}
