/** What Anthropic's browser toolset says after each call: the tabs, dialogs and downloads. */

import { NotFound } from "../errors.js";
import type { BrowserStateBlock, StateChange } from "./anthropic-blocks.js";
import { Mistake, quote } from "./calls.js";
import type { Caller } from "./screen.js";

// Anthropic refuses a request whose browser_state passes one of these.
const TABS_MAX = 100;
const CHANGES_MAX = 200;
const FIELD_MAX = 4096;

const ALERTS_MAX = 5;
const NOTES_MAX = 20;

const UNPRINTABLE = /[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]+/gu;

export interface Dialog {
  type: string;
  message: string;
}

interface Tab {
  tab: string;
  url: string;
  title: string;
  active: boolean;
  dialog?: Dialog;
}

type Download = { seq: number; guid: string; url: string; name: string; size: number } & (
  | { state: "in_progress" }
  | { state: "completed"; path: string }
  | { state: "failed"; error: string }
);

export function cut(text: string, limit: number): string {
  const start = Array.from(text.slice(0, 2 * limit + 2));
  return start.length <= limit ? text : `${start.slice(0, limit - 1).join("")}…`;
}

/** A page's text with nothing that breaks or reorders a line, and short enough for a field. */
export function line(text: string): string {
  return cut(text.replace(UNPRINTABLE, " "), FIELD_MAX);
}

/** A page's text in quotes, where it cannot pass for our words or for a ref. */
export function literal(text: string): string {
  return JSON.stringify(line(text)).replaceAll("ref_", "ref\\_");
}

/** A state change, and a note, since Anthropic does not show the model those changes. */
function describeDownload(entry: Download): [StateChange, string] {
  const change = { download_id: entry.guid, url: line(entry.url) };
  const name = literal(entry.name);
  if (entry.state === "completed") {
    const { path, size } = entry;
    const file = { size_bytes: size, ...(line(path) === path && { path }) };
    return [
      { ...change, ...file, type: "download_completed" },
      `Downloaded ${JSON.stringify(path)} (${String(size)} bytes).`,
    ];
  }
  if (entry.state === "failed") {
    const error = line(entry.error);
    const note = `The download of ${name} failed: ${error}`;
    return [{ ...change, type: "download_failed", error }, note];
  }
  return [{ ...change, type: "download_started" }, `The download of ${name} has started.`];
}

/**
 * The browser as of the last `look`, and what the model has not been told yet.
 *
 * Input and pictures need their tab in front. One that is there only because a call named it
 * does not become the model's active tab.
 */
export class State {
  front = "";
  active = "";
  readonly #caller: Caller;
  #tabs = new Map<string, Tab>();
  #knownTabs = new Set<string>();
  #downloads: Map<string, string> | undefined;
  #visited = "";
  #notes: string[] = [];
  #told: Dialog | undefined;

  constructor(caller: Caller) {
    this.#caller = caller;
  }

  get url(): string {
    return this.#tabs.get(this.front)?.url ?? "";
  }

  get dialog(): Dialog | undefined {
    return this.#tabs.get(this.front)?.dialog;
  }

  get isDialogNews(): boolean {
    return JSON.stringify(this.dialog) !== JSON.stringify(this.#told);
  }

  /** Call before each action. What was there before the first is no news. */
  async begin(): Promise<void> {
    await this.look();
    if (this.#downloads) return;
    this.#knownTabs = new Set(this.#tabs.keys());
    this.#downloads = new Map((await this.#listDownloads()).map((each) => [each.guid, each.state]));
  }

  async look(): Promise<void> {
    const { tabs } = (await this.#caller.call("browser.tabs")) as { tabs: Tab[] };
    this.#tabs = new Map(tabs.map((tab) => [tab.tab, tab]));
    this.front = (tabs.find((tab) => tab.active) ?? tabs[0])?.tab ?? "";
    if (this.front !== this.#visited || !this.#tabs.has(this.active)) {
      this.active = this.front;
      this.#visited = "";
    }
  }

  #check(tab: string): void {
    if (!this.#tabs.has(tab)) {
      throw new Mistake(`There is no tab ${quote(tab)}: list_tabs shows the open ones.`);
    }
  }

  /** Brings a tab to the front, and leaves the active one as it is. */
  async visit(tab: string): Promise<void> {
    this.#check(tab);
    if (tab === this.front) return;
    await this.#caller.call("browser.switch", { tab });
    this.#visited = tab;
    await this.look();
  }

  async switch(tab: string): Promise<void> {
    await this.visit(tab);
    this.active = tab;
  }

  async close(tab: string): Promise<void> {
    this.#check(tab);
    const active = this.active;
    await this.#caller.call("browser.close", { tab });
    await this.look();
    if (this.#tabs.has(active)) await this.switch(active);
  }

  /** An alert asks nothing, so the model is spared a turn. Other dialogs are its to answer. */
  async closeAlerts(): Promise<void> {
    for (let i = 0; i < ALERTS_MAX && this.dialog?.type === "alert"; i++) {
      this.note(`The page's alert ${literal(this.dialog.message)} was closed.`);
      try {
        await this.#caller.call("browser.dialog", { tab: this.front, accept: true });
      } catch (error) {
        if (!(error instanceof NotFound)) throw error; // Or else a person was faster.
      }
      await this.#caller.call("step", { shot: false });
      await this.look();
    }
  }

  note(text: string): void {
    if (text) this.#notes.push(text);
  }

  takeNotes(): string[] {
    const notes = this.#notes.splice(0);
    const leftOut = notes.splice(NOTES_MAX).length;
    if (leftOut > 0) notes.push(`${String(leftOut)} more notes are left out.`);
    this.#told = this.dialog;
    if (this.dialog) {
      const { type, message } = this.dialog;
      const typing = type === "prompt" ? ", or type the answer" : "";
      notes.push(
        `The page is stopped by its ${type} dialog ${literal(message)}. ` +
          `Press the key Return to accept or Escape to cancel${typing}.`,
      );
    }
    return notes;
  }

  takeOpened(): string[] {
    const opened = [...this.#tabs.keys()].filter((tab) => !this.#knownTabs.has(tab));
    this.#knownTabs = new Set(this.#tabs.keys());
    return opened;
  }

  /** The browser_state block. Of too many tabs it has the active one and the newest. */
  async block(opened: readonly string[]): Promise<BrowserStateBlock> {
    const others = [...this.#tabs.keys()].filter((tab) => tab !== this.active);
    const listed = new Set([this.active, ...others.slice(1 - TABS_MAX)]);
    const tabs = [...this.#tabs.values()]
      .filter(({ tab }) => listed.has(tab))
      .map(({ tab, title, url }) => ({
        tab_id: tab,
        title: line(title),
        url: line(url),
        ...(tab === this.active && { active: true }),
      }));
    const changes = opened
      .filter((tab) => listed.has(tab))
      .map((tab): StateChange => ({ type: "tab_opened", tab_id: tab }));
    changes.push(...(await this.#takeDownloads(CHANGES_MAX - changes.length)));
    return { type: "browser_state", tabs, ...(changes.length > 0 && { state_changes: changes }) };
  }

  /** That of new_tab may report no other as opened, so a pop-up waits for the next. */
  blockForNew(tab: string): Promise<BrowserStateBlock> {
    this.#knownTabs.add(tab);
    return this.block([tab]);
  }

  /** All of them, each once. No cursor is kept, since the list can start anew. */
  async #listDownloads(): Promise<Download[]> {
    const entries = new Map<string, Download>();
    for (let after: number | undefined = 0; after !== undefined; ) {
      const page = (await this.#caller.call("browser.downloads", { after })) as {
        entries: Download[];
        truncated: boolean;
      };
      for (const entry of page.entries) entries.set(entry.guid, entry);
      after = page.truncated ? page.entries.at(-1)?.seq : undefined;
    }
    return [...entries.values()];
  }

  async #takeDownloads(limit: number): Promise<StateChange[]> {
    const told = (this.#downloads ??= new Map());
    const news = (await this.#listDownloads()).filter((each) => told.get(each.guid) !== each.state);
    return news.slice(0, limit).map((entry) => {
      const [change, note] = describeDownload(entry);
      told.set(entry.guid, entry.state);
      this.note(note);
      return change;
    });
  }
}
