/** What is sent again after a lost connection. */

import { setTimeout as sleep } from "node:timers/promises";

import type { Method } from "./api.js";
import { ConnectionLost } from "./errors.js";

export const RETRY_MS = 50;
const ATTEMPTS_MAX = 3;

/** These change nothing, or nothing more the second time. The Python client has the same list. */
export const REPEATABLE: ReadonlySet<string> = new Set<Method>([
  "browser.console",
  "browser.downloads",
  "browser.find",
  "browser.network",
  "browser.pdf",
  "browser.read",
  "browser.shot",
  "browser.tabs",
  "browser.text",
  "clipboard.get",
  "control.get",
  "egress.get",
  "egress.log",
  "exec.list",
  "exec.wait",
  "file.changes",
  "file.glob",
  "file.grep",
  "file.list",
  "file.read",
  "file.stat",
  "image.list",
  "mouse.position",
  "node.get",
  "pool.list",
  "port.list",
  "rpc.discover",
  "screen.shot",
  "session.destroy",
  "session.get",
  "session.list",
  "snapshot.list",
  "window.list",
]);

/** Only for calls that do no more when sent twice than when sent once. */
export async function despiteLoss<T>(attempt: () => Promise<T>): Promise<T> {
  for (let count = 1; ; count++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof ConnectionLost) || count === ATTEMPTS_MAX) throw error;
    }
    await sleep(RETRY_MS);
  }
}
