/** The members of Anthropic's browser toolset that work on the page in front. */

import { type Block, image, PICTURE_MAX, text } from "./anthropic-blocks.js";
import { cut, type Dialog, line, literal, type State } from "./anthropic-state.js";
import { Arguments, blockedNote, field, isNumber, Mistake } from "./calls.js";
import { action, type Caller, type Screen } from "./screen.js";

const TEXT_MAX = 50_000;
const DURATION_MAX_S = 30;
const REPEAT_MAX = 100;
const NOTCHES_MAX = 10;
const DEPTH_MAX = 1000;

const DIRECTIONS = { up: [0, -1], down: [0, 1], left: [-1, 0], right: [1, 0] } as const;
const ANSWERS = new Map(Object.entries({ return: true, enter: true, escape: false, esc: false }));
const POINT = '{"type":"coordinate","x":X,"y":Y}';
const REF = '{"type":"ref","ref":"ref_N"}';

const SCHEME = /^[a-z][a-z0-9+.-]*:(?![0-9]+([/?#]|$))/i;
const COMMAND = /\b(cmd|command)\b/gi;
const CUT_NOTE = /\[Cut here: [^\n]*\](\n\[[^\n]*\])?\n?$/;

/** Text, or the blocks of a picture. */
export type Answer = string | Block[];

type Params = Record<string, unknown>;
type Member = (args: Arguments) => Promise<Answer>;

/** Throws unless the call under way may run. */
type Approve = (name: string, input: Params) => Promise<void>;

interface Log<Entry> {
  entries: (Entry & { seq: number })[];
  truncated: boolean;
  pending?: { method: string; url: string }[];
}

interface Message {
  level: string;
  text: string;
  url?: string;
  line?: number;
}

interface Request {
  method: string;
  url: string;
  status: number | null;
  mime_type?: string;
  error?: string;
  duration_ms?: number;
}

interface Arrival {
  url: string;
  status: number | null;
  loaded: boolean;
  download?: boolean;
  dialog?: Dialog;
}

interface Found {
  matches: { ref: string; role: string; name: string; visible: boolean }[];
  truncated: boolean;
}

/** The `url` for browser.navigate. The session's files and chrome: pages are out of reach. */
function address(given: string): string {
  const url = given.trim();
  if (/^(back|forward|reload|about:blank)$/i.test(url)) return url.toLowerCase();
  if (/^https?:\/\//i.test(url)) return url;
  if (SCHEME.test(url) || !url || url.startsWith("/")) {
    throw new Mistake('"url" must be an http or https URL, or back, forward or reload.');
  }
  return `//${url}`; // So that it can only be read as a host.
}

/** A model cannot see that this is Linux, and by cmd it means the key for shortcuts. */
function keys(chords: string): string {
  return chords.replace(COMMAND, "ctrl");
}

/** Which of its two forms `target` has. */
function isRef(args: Arguments): boolean {
  const type = field(args.get("target"), "type");
  if (type !== "ref" && type !== "coordinate") throw args.wrong("target", `${POINT} or ${REF}`);
  return type === "ref";
}

function refOf(args: Arguments): string {
  if (field(args.get("target"), "type") !== "ref") throw args.wrong("target", REF);
  return new Arguments(args.get("target")).text("ref");
}

function durationMs(args: Arguments): number {
  return Math.round(args.number("duration", 0, DURATION_MAX_S) * 1000);
}

function consoleLine(entry: Message): string {
  const place = entry.line === undefined ? "" : `:${String(entry.line)}`;
  return `[${entry.level}] ${entry.text}${entry.url ? ` (${entry.url}${place})` : ""}`;
}

function networkLine(entry: Request): string {
  const outcome =
    entry.status === null
      ? `failed: ${entry.error ?? ""}`
      : `${String(entry.status)} ${entry.mime_type ?? ""}`;
  return `${entry.method} ${entry.url} ${outcome} ${String(entry.duration_ms ?? 0)} ms`;
}

/** As many of a log's last lines as fit. */
function newest(lines: readonly string[], isCut: boolean): string {
  const kept: string[] = [];
  let room = TEXT_MAX;
  for (const each of lines.map(line).reverse()) {
    room -= each.length + 1;
    if (room < 0) break;
    kept.push(each);
  }
  if (isCut || room < 0) kept.push("[Older entries are left out.]");
  return kept.reverse().join("\n") || "Nothing since the last read.";
}

export class Page {
  readonly #caller: Caller;
  readonly #screen: Screen;
  readonly #state: State;
  readonly #approve: Approve;
  readonly #readUpTo = new Map<string, number>();

  readonly members = {
    navigate: (args) => this.#navigate(args),
    screenshot: () => this.picture(),
    zoom: (args) => this.picture(args.numbers("region", "x0", "y0", "x1", "y1")),
    left_click: (args) => this.#click("left", 1, args),
    right_click: (args) => this.#click("right", 1, args),
    middle_click: (args) => this.#click("middle", 1, args),
    double_click: (args) => this.#click("left", 2, args),
    triple_click: (args) => this.#click("left", 3, args),
    hover: (args) => this.#hover(args),
    mouse_move: (args) => this.#mouse("mouse.move", "Moved the pointer.", args),
    left_mouse_down: (args) => this.#mouse("mouse.down", "The button is down.", args),
    left_mouse_up: (args) => this.#mouse("mouse.up", "The button is up.", args),
    left_click_drag: (args) => this.#drag(args),
    scroll: (args) => this.#scroll(args),
    scroll_to: (args) => this.#do("Scrolled.", "browser.scroll_to", { ref: refOf(args) }),
    type: (args) => this.#do("Typed.", "keyboard.type", { text: args.text("text") }),
    key: (args) =>
      this.#press("Pressed.", args, { repeat: args.integer("repeat", 1, REPEAT_MAX, 1) }),
    hold_key: (args) => this.#press("Held and released.", args, { hold_ms: durationMs(args) }),
    wait: (args) => this.#do("Waited.", "wait", { ms: durationMs(args) }),
    read_page: (args) => this.#readPage(args),
    find: (args) => this.#find(args),
    get_page_text: () => this.#read("browser.text", "use find, scroll_to and read_page"),
    form_input: (args) => this.#formInput(args),
    file_upload: (args) => this.#fileUpload(args),
    javascript_exec: (args) => this.#javascriptExec(args),
    read_console: () => this.#readLog("browser.console", consoleLine),
    read_network: () => this.#readLog("browser.network", networkLine),
  } satisfies Record<string, Member>;

  constructor(caller: Caller, screen: Screen, state: State, approve: Approve) {
    this.#caller = caller;
    this.#screen = screen;
    this.#state = state;
    this.#approve = approve;
  }

  async run(name: keyof Page["members"], args: Arguments): Promise<Answer> {
    const { dialog } = this.#state;
    if (!dialog || ["navigate", "screenshot", "zoom", "wait"].includes(name)) {
      return this.members[name](args);
    }

    // Input that was meant for the page must not answer a question that the model has not seen.
    if (!this.#state.isDialogNews) {
      if (name === "left_click" && !isRef(args)) return this.members[name](args);
      const accept = ANSWERS.get(name === "key" ? args.text("text").trim().toLowerCase() : "");
      if (accept !== undefined) {
        const answer = accept ? "Accepted the dialog." : "Cancelled the dialog.";
        return this.#do(answer, "browser.dialog", { accept });
      }
      if (name === "type" && dialog.type === "prompt") {
        const typed = args.text("text").replace(/\n$/, "");
        return this.#do("Answered the prompt.", "browser.dialog", { accept: true, text: typed });
      }
    }
    throw new Mistake(`${name} did not run.`);
  }

  /** Runs one action, and waits for the page to settle. */
  async #act(method: string, params: Params): Promise<unknown> {
    const tab = method.startsWith("browser.") ? this.#state.front : undefined;
    const step = await this.#screen.step([action(method, { ...params, tab })], { picture: false });
    this.#state.note(blockedNote(step.blocked));
    if (step.failed) throw new Mistake(step.failed.message);
    return step.results[0];
  }

  async #do(answer: string, method: string, params: Params): Promise<Answer> {
    await this.#act(method, params);
    return answer;
  }

  #ask(method: string, params: Params): Promise<unknown> {
    return this.#caller.call(method, { ...params, tab: this.#state.front });
  }

  async #point(args: Arguments, name = "target"): Promise<{ x: number; y: number }> {
    const [type, left, top] = ["type", "x", "y"].map((part) => field(args.get(name), part));
    if (type !== "coordinate" || !isNumber(left) || !isNumber(top)) throw args.wrong(name, POINT);
    await this.#screen.refresh();
    const [x, y] = this.#screen.toScreen(left, top);
    return { x, y };
  }

  async #navigate(args: Arguments): Promise<Answer> {
    const url = address(args.text("url"));
    const page = (await this.#act("browser.navigate", { url })) as Arrival;
    if (page.download) return "That is a download, so the tab keeps its page.";
    if (page.dialog?.type === "beforeunload") return "The page asks before it is left.";
    const status = page.status ? ` (HTTP ${String(page.status)})` : "";
    return `${page.loaded ? "Loaded" : "Still loading"} ${line(page.url)}${status}.`;
  }

  async picture(corners?: [number, number, number, number]): Promise<Block[]> {
    await this.#screen.refresh();
    const region = corners && this.#screen.region(corners);
    const options = { ...(region && { region }), timeout_ms: 0 };
    let shot = await this.#screen.step([], options);
    if (shot.data.length > PICTURE_MAX) {
      shot = await this.#screen.step([], { ...options, jpeg: true });
    }
    // Anthropic shows the model the tabs only after a text.
    const caption = `${region ? "Part of the" : "The"} viewport of ${this.#state.front}.`;
    return [image(shot), ...text(caption)];
  }

  async #click(button: string, count: number, args: Arguments): Promise<Answer> {
    const how = { button, count, modifiers: keys(args.text("modifiers", "")) || undefined };
    if (isRef(args)) return this.#do("Clicked.", "browser.click", { ref: refOf(args), ...how });
    return this.#do("Clicked.", "mouse.click", { ...(await this.#point(args)), ...how });
  }

  #hover(args: Arguments): Promise<Answer> {
    if (isRef(args)) return this.#do("Moved the pointer.", "browser.hover", { ref: refOf(args) });
    return this.members.mouse_move(args);
  }

  async #mouse(method: string, answer: string, args: Arguments): Promise<Answer> {
    return this.#do(answer, method, await this.#point(args));
  }

  async #drag(args: Arguments): Promise<Answer> {
    const ends = [await this.#point(args, "from"), await this.#point(args)];
    return this.#do("Dragged.", "mouse.drag", { path: ends.map(({ x, y }) => [x, y]) });
  }

  async #scroll(args: Arguments): Promise<Answer> {
    const [dx, dy] = DIRECTIONS[args.choice("scroll_direction", ["up", "down", "left", "right"])];
    const notches = args.integer("scroll_amount", 1, NOTCHES_MAX, 3);
    const params = { ...(await this.#point(args)), dx: dx * notches, dy: dy * notches };
    return this.#do("Scrolled.", "mouse.scroll", params);
  }

  #press(answer: string, args: Arguments, how: Params): Promise<Answer> {
    return this.#do(answer, "keyboard.press", { keys: keys(args.text("text")), ...how });
  }

  /** The toolset has no `offset`, so a text that is cut gets other advice. */
  async #read(method: string, advice: string, params: Params = {}): Promise<Answer> {
    const page = await this.#ask(method, { max_chars: TEXT_MAX, ...params });
    const { text: words, truncated } = page as { text: string; truncated: boolean };
    return truncated ? words.replace(CUT_NOTE, `[Cut here: ${advice}.]`) : words;
  }

  #readPage(args: Arguments): Promise<Answer> {
    return this.#read("browser.read", "read a ref, or a smaller depth", {
      depth: args.integer("depth", 1, DEPTH_MAX, 15),
      filter: args.has("filter") ? args.choice("filter", ["interactive", "all"]) : undefined,
      ref: args.text("ref", "") || undefined,
    });
  }

  async #find(args: Arguments): Promise<Answer> {
    const found = (await this.#ask("browser.find", { query: args.text("query") })) as Found;
    const lines = found.matches.map(
      ({ role, name, ref, visible }) =>
        `${role} ${literal(name)} [${ref}]${visible ? "" : " (out of view)"}`,
    );
    if (found.truncated) lines.push("[There may be more.]");
    return lines.join("\n") || "Nothing matches: try the words on the element, or read_page.";
  }

  async #formInput(args: Arguments): Promise<Answer> {
    const [ref, given] = [refOf(args), args.get("value")];
    const value = typeof given === "boolean" || isNumber(given) ? given : args.text("value");
    const filled = (await this.#act("browser.fill", { ref, value })) as { value?: string };
    return filled.value === undefined ? "Set." : `It now holds ${literal(filled.value)}.`;
  }

  async #fileUpload(args: Arguments): Promise<Answer> {
    const [ref, paths, documents] = [refOf(args), args.get("paths"), args.get("document_ids")];
    if (field(documents, "length")) {
      throw new Mistake('No documents are staged: give "paths" on the machine that runs Chromium.');
    }
    if (!Array.isArray(paths) || !paths.length || !paths.every((p) => typeof p === "string")) {
      throw args.wrong("paths", "a list of absolute paths");
    }
    await this.#approve("file_upload", { paths: [...paths] });
    return this.#do("Uploaded.", "browser.upload", { ref, paths });
  }

  async #javascriptExec(args: Arguments): Promise<Answer> {
    const expression = args.text("text");
    await this.#approve("javascript_exec", { text: expression });
    const { value } = (await this.#act("browser.eval", { expression })) as { value: unknown };
    return cut(typeof value === "string" ? value : JSON.stringify(value), TEXT_MAX);
  }

  async #readLog<Entry>(method: string, describe: (entry: Entry) => string): Promise<Answer> {
    const key = `${method} ${this.#state.front}`;
    const after = this.#readUpTo.get(key) ?? 0;
    const { entries, pending = [], truncated } = (await this.#ask(method, { after })) as Log<Entry>;
    this.#readUpTo.set(key, entries.at(-1)?.seq ?? after);
    const waiting = pending.map((request) => `${request.method} ${request.url} pending`);
    return newest([...entries.map(describe), ...waiting], truncated);
  }
}
