// Small things that several of the watch page's modules need.
import { visibleText } from "./timeline.js";

const COMPLAINT_MS = 6000;
const RETRY_MIN_MS = 250;
const RETRY_MAX_MS = 5000;

/** @typedef {(method: string, params?: object) => Promise<void>} Act Calls, and shows any failure. */

let complaintTimer = 0;

/** @param {string} id */
export const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Leaves the same text alone, since replacing it would end a selection and be read out again.
 * @param {Element} target
 * @param {string} text
 */
export function setText(target, text) {
  const visible = visibleText(text);

  if (target.textContent !== visible) target.textContent = visible;
}

/** @param {string} text Why something that the person did has failed. */
export function complain(text) {
  setText(element("complaint"), text);
  element("complaint").hidden = false;
  clearTimeout(complaintTimer);
  complaintTimer = setTimeout(() => (element("complaint").hidden = true), COMPLAINT_MS);
}

/** @param {number} deadline In seconds since the epoch. */
export function timeLeftText(deadline) {
  const left = Math.max(0, Math.round(deadline - Date.now() / 1000));
  const [hours, minutes] = [Math.floor(left / 3600), Math.floor(left / 60) % 60];

  return `${hours > 0 ? `${hours} h ${minutes} min` : minutes > 0 ? `${minutes} min` : `${left} s`} left`;
}

/** @param {number} failures How many attempts in a row have failed. */
export function pauseBeforeRetry(failures) {
  return new Promise((resolve) => setTimeout(resolve, Math.min(RETRY_MIN_MS * 2 ** failures, RETRY_MAX_MS)));
}
