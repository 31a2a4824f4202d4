/** `deskbox/playwright`: the session's own browser as a Playwright page. */

import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import {
  type Browser,
  type BrowserContext,
  chromium,
  type Download,
  type Page,
} from "playwright-core";

import type { Box } from "./box.js";
import { download as copyOut } from "./download.js";
import { LoadFailed, NotFound } from "./errors.js";

/** Playwright can hear of a download's end before the session has given the file its name. */
const NAMING_MS = 10_000;
const POLL_MS = 20;

export interface Connected extends AsyncDisposable {
  readonly browser: Browser;
  /** The session's own profile, with the cookies and tabs that are on the screen. */
  readonly context: BrowserContext;
  /** The tab that was in front. */
  readonly page: Page;
  /** Does what `download.saveAs` would, if the browser were on this machine. Gives the path. */
  saveDownload(download: Download, local: string): Promise<string>;
  /** Hangs up. The browser and its tabs stay. */
  close(): Promise<void>;
}

/** Under Playwright every page claims to be in front, so the session marks the one that is. */
async function activePage(box: Box, context: BrowserContext): Promise<Page> {
  const [first, ...others] = context.pages();
  if (!first || others.length === 0) return first ?? context.newPage();

  const mark = `globalThis[Symbol.for("${randomUUID()}")]`;
  const ifMarked = async (page: Page) => {
    if (await page.evaluate(`${mark} && delete ${mark}`)) return page;
    throw new NotFound("The mark is on another page.");
  };

  // A page that navigates loses its mark, and one that has crashed takes none.
  return box.browser
    .eval({ expression: `${mark} = true` })
    .then(() => Promise.any([first, ...others].map(ifMarked)))
    .catch(() => first);
}

async function pathInSession(box: Box, guid: string): Promise<string> {
  const deadline = performance.now() + NAMING_MS;
  let after = 0;

  while (performance.now() < deadline) {
    const { entries, truncated } = await box.browser.downloads({ after });
    const entry = entries.find((one) => one.guid === guid);

    if (entry?.state === "failed") throw new LoadFailed(`The download failed: ${entry.error}`);
    if (entry?.state === "completed" && entry.path) return entry.path;
    after = entries.at(-1)?.seq ?? after;
    if (!truncated) await sleep(POLL_MS);
  }
  throw new NotFound("The session does not list that download; look in /home/agent/Downloads.");
}

export async function connect(box: Box): Promise<Connected> {
  // This gives the API's own error for a session that has no browser, or is paused.
  await box.browser.tabs();

  const browser = await box.route.dialer.reach(({ url, token }) =>
    chromium.connectOverCDP(`${url.replace(/^http/, "ws")}${box.route.path}/cdp`, {
      headers: { authorization: `Bearer ${token}` },
    }),
  );
  const close = () => browser.close();

  browser.once("disconnected", box.route.onClose(() => void close()));
  try {
    const context = browser.contexts()[0] as BrowserContext;
    const page = await activePage(box, context);
    const saveDownload = async (download: Download, local: string) => {
      const remote = await pathInSession(box, basename(await download.path()));

      return (await copyOut(box, remote, local, { onlyFile: true })).path;
    };

    return { browser, context, page, saveDownload, close, [Symbol.asyncDispose]: close };
  } catch (error) {
    await close();
    throw error;
  }
}
