// The page's credential. It lives in sessionStorage, so it belongs to one tab of one origin.

import { post } from "./rpc.js";

// Managers behind one proxy share an origin, and differ by their prefix.
const KEY = `deskbox pass ${location.pathname}`;

/** @type {string | null} Not yet traded for a pass. */
let code = null;
/** @type {string | null} */
let pass = null;

/**
 * A browser that blocks site data throws on any use of it. The page then works until a reload.
 * @param {(storage: Storage) => void} use
 */
function withStorage(use) {
  try {
    use(sessionStorage);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

/** Takes the code out of the address and the history, or else finds the tab's earlier pass. */
export function findCredential() {
  code = new URLSearchParams(location.hash.slice(1)).get("code");
  history.replaceState(null, "", location.pathname);
  if (code === null) withStorage((storage) => (pass = storage.getItem(KEY)));
}

export const heldCredential = () => (code !== null ? "code" : pass !== null ? "pass" : null);

/** A link that fails leaves the pass from an earlier one for a reload to find. */
export function dropCredential() {
  if (pass !== null) withStorage((storage) => storage.removeItem(KEY));
  code = pass = null;
}

/** Does nothing without a code. Rejects with an RpcError. */
export async function tradeCode() {
  if (code === null) return;

  const result = await post("v1/rpc", code, "console.pass");
  code = null;
  pass = result.pass;
  withStorage((storage) => storage.setItem(KEY, result.pass));
}

/**
 * @param {string} method
 * @param {{session?: string} & Record<string, unknown>} params
 * @param {number} [timeoutMs]
 */
export function call(method, { session, ...params } = {}, timeoutMs) {
  const url = session ? `v1/sessions/${encodeURIComponent(session)}/rpc` : "v1/rpc";

  return post(url, pass ?? "", method, params, timeoutMs);
}
