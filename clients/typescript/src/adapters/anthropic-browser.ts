/** Anthropic's browser toolset, on a headless session. */

import { type Block, type BrowserDeclaration, text } from "./anthropic-blocks.js";
import { type Answer, Page } from "./anthropic-page.js";
import { line, State } from "./anthropic-state.js";
import { Arguments, explain, field, Mistake, quote } from "./calls.js";
import type { Caller, Screen } from "./screen.js";

const TAB_MEMBERS = ["new_tab", "list_tabs", "switch_tab", "close_tab"] as const;
const CONFIRMED = ["file_upload", "javascript_exec"];
const LOGS = ["read_console", "read_network"];
const OFF_BY_DEFAULT = [...CONFIRMED, ...LOGS];
const OBSERVING = ["screenshot", "zoom", "read_page", "find", "get_page_text", ...LOGS];

// The manager's errors advise its own methods, which the model does not have.
const ADVICE = Object.entries({
  "; answer that with browser.dialog": "",
  'browser.navigate with "stop"': "navigate",
  "browser.navigate": "navigate",
  "browser.tabs": "list_tabs",
  "browser.close": "close_tab",
  "browser.read": "read_page",
  "browser.find": "find",
  "browser.click": "left_click",
  "browser.fill": "form_input",
  "browser.upload": "file_upload",
  "keyboard.type": "type",
});

type PageMember = keyof Page["members"];
type TabMember = (typeof TAB_MEMBERS)[number];

/** Turns members on or off by name. */
export type BrowserMembers = Partial<Record<PageMember | TabMember, boolean>>;

/** What `confirm` is asked: the member, its `text` or `paths`, and the page's address. */
export interface BrowserCheck {
  name: string;
  input: Record<string, unknown>;
  url: string;
}

export type Confirm = (check: BrowserCheck) => boolean | Promise<boolean>;

function isTabMember(name: string): name is TabMember {
  return TAB_MEMBERS.some((member) => member === name);
}

export class Browser {
  readonly declaration: BrowserDeclaration = { type: "browser_toolset_20260801" };
  readonly #caller: Caller;
  readonly #confirm: Confirm | undefined;
  readonly #alwaysScreenshot: boolean;
  readonly #state: State;
  readonly #page: Page;
  readonly #enabled: Map<string, boolean>;

  constructor(
    caller: Caller,
    screen: Screen,
    members: BrowserMembers,
    confirm: Confirm | undefined,
    alwaysScreenshot: boolean,
  ) {
    if (field(caller.info, "kind") !== "headless") {
      throw new TypeError(
        "The browser toolset needs a screen that is exactly the page: " +
          'create the session with kind: "headless".',
      );
    }
    this.#caller = caller;
    this.#confirm = confirm;
    this.#alwaysScreenshot = alwaysScreenshot;
    this.#state = new State(caller);
    this.#page = new Page(caller, screen, this.#state, (name, input) => this.#approve(name, input));
    const names = [...Object.keys(this.#page.members), ...TAB_MEMBERS];
    this.#enabled = new Map(names.map((name) => [name, !OFF_BY_DEFAULT.includes(name)]));
    for (const [name, enabled] of Object.entries(members)) this.#configure(name, enabled);
  }

  #configure(name: string, enabled: unknown): void {
    if (!this.#enabled.has(name)) {
      throw new TypeError(`The browser toolset has no member ${quote(name)}.`);
    }
    if (typeof enabled !== "boolean") {
      throw new TypeError(`The member ${name} takes a boolean, not ${quote(enabled)}.`);
    }
    if (enabled && CONFIRMED.includes(name) && !this.#confirm) {
      throw new TypeError(`The member ${name} needs a confirm callback.`);
    }
    this.#enabled.set(name, enabled);
    (this.declaration.configs ??= {})[name] = { enabled };
  }

  /** The content of a member's result. Throws a Mistake with that of an error result. */
  async run(name: unknown, values: unknown): Promise<Block[]> {
    if (typeof name !== "string" || !this.#enabled.has(name)) {
      const offered = [...this.#enabled.keys()].filter((each) => this.#enabled.get(each)).sort();
      throw new Mistake(`The browser has no action ${quote(name)}. It has ${offered.join(", ")}.`);
    }
    if (!this.#enabled.get(name)) {
      throw new Mistake(`The action ${name} is turned off, and cannot be used here.`);
    }
    const args = new Arguments(values);
    try {
      await this.#state.begin();
      if (isTabMember(name)) return [await this.#manageTabs(name, args)];
      return await this.#usePage(name as PageMember, args);
    } catch (error) {
      const message = ADVICE.reduce((words, pair) => words.replaceAll(...pair), explain(error));
      this.#state.takeOpened();
      throw new Mistake([message, ...this.#state.takeNotes()].join("\n"), { cause: error });
    }
  }

  async #approve(name: string, input: Record<string, unknown>): Promise<void> {
    if ((await this.#confirm?.({ name, input, url: line(this.#state.url) })) !== true) {
      throw new Mistake(`The user did not allow this ${name}. Do not try it again.`);
    }
  }

  /** These may answer with the block alone, so notes wait for the next result. */
  async #manageTabs(name: TabMember, args: Arguments): Promise<Block> {
    const state = this.#state;
    if (name === "new_tab") {
      const { tab } = (await this.#caller.call("browser.open")) as { tab: string };
      await state.look();
      await state.switch(tab);
      return state.blockForNew(tab);
    }
    if (name === "switch_tab") await state.switch(args.text("tab_id"));
    else if (name === "close_tab") await state.close(args.text("tab_id"));
    return state.block(state.takeOpened());
  }

  async #usePage(name: PageMember, args: Arguments): Promise<Block[]> {
    const state = this.#state;
    await state.visit(args.text("tab_id", "") || state.active);
    await state.closeAlerts();
    let answer: Answer;
    try {
      answer = await this.#page.run(name, args);
    } catch (error) {
      explain(error); // Throws what has ended the session.
      await this.#lookAgain();
      throw error;
    }

    const content = typeof answer === "string" ? text(answer.trimEnd() || "(empty)") : answer;
    const blocks: Block[] = [];
    try {
      await this.#lookAgain();
      if (this.#alwaysScreenshot && !OBSERVING.includes(name)) {
        content.push(...(await this.#page.picture()));
      }
      blocks.push(await state.block(state.takeOpened()));
    } catch (error) {
      // The action has run, and an error result would have the model repeat it.
      state.note(`What came of it is not known: ${explain(error)}`);
    }
    return [...content, ...text(...state.takeNotes()), ...blocks];
  }

  async #lookAgain(): Promise<void> {
    await this.#state.look();
    await this.#state.closeAlerts();
  }
}
