// What the modules of the page of all sessions need of the DOM.

/**
 * An element that console.html is known to have.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} root
 */
export function find(selector, type, root = document) {
  const element = root.querySelector(selector);

  if (!(element instanceof type)) throw new Error(`The page has no ${selector}.`);
  return element;
}

/**
 * @param {string} selector
 * @param {ParentNode} root
 */
export const part = (selector, root = document) => find(selector, HTMLElement, root);

/**
 * Leaves the same text alone, which keeps a selection, and keeps screen readers from repeating it.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
