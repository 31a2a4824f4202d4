/** Anthropic's text editor. It edits bytes, so what an edit does not touch stays as it was. */

import { Buffer } from "node:buffer";
import { posix } from "node:path";

import type { ResultOf } from "../api.js";
import { FileNotFound, IsDirectory } from "../errors.js";
import { type Block, type EditorDeclaration, text } from "./anthropic-blocks.js";
import { Arguments, head, Mistake, quote } from "./calls.js";
import type { Caller } from "./screen.js";

const FILE_MAX = 16 << 20;
const ENTRIES_MAX = 1000;
const UNDO_EDITS_MAX = 100;
const UNDO_BYTES_MAX = 64 << 20;

/** The lines that are shown on each side of an edit. */
const CONTEXT = 4;

const COMMANDS = ["view", "create", "str_replace", "insert"] as const;

/** A string with one character for each byte. */
type Bytes = string;

interface Edit {
  path: string;
  before?: Bytes;
  after: Bytes;
}

function encode(source: string): Bytes {
  return Buffer.from(source).toString("latin1");
}

function linesOf(data: Bytes): Bytes[] {
  return data ? data.replace(/\n$/, "").split("\n") : [];
}

function lineAt(data: Bytes, offset: number): number {
  return data.slice(0, offset).split("\n").length;
}

/** `addition` with CRLF line ends, if those are the only kind in `data`. */
function endedLike(data: Bytes, addition: Bytes): Bytes {
  const isCrlf = data.includes("\r\n") && !/(?<!\r)\n/.test(data);
  return isCrlf ? addition.replace(/\r?\n/g, "\r\n") : addition;
}

function declare(type: EditorDeclaration["type"], max_characters: number): EditorDeclaration {
  const name = "str_replace_based_edit_tool";
  if (type === "text_editor_20250728") return { type, name, max_characters };
  return type === "text_editor_20250429" ? { type, name } : { type, name: "str_replace_editor" };
}

export class Editor {
  readonly declaration: EditorDeclaration;
  readonly #caller: Caller;
  readonly #maxCharacters: number;
  readonly #canUndo: boolean;
  readonly #history: Edit[] = [];

  constructor(caller: Caller, version: EditorDeclaration["type"], maxCharacters: number) {
    this.declaration = declare(version, maxCharacters);
    this.#caller = caller;
    this.#maxCharacters = maxCharacters;
    this.#canUndo = this.declaration.name === "str_replace_editor";
  }

  async run(_name: string, values: unknown): Promise<Block[]> {
    const input = new Arguments(values);
    const command = input.choice("command", this.#canUndo ? [...COMMANDS, "undo_edit"] : COMMANDS);
    const path = input.text("path");
    if (!path.startsWith("/")) throw input.wrong("path", "absolute, such as /home/agent/notes.txt");

    switch (command) {
      case "view":
        return text(await this.#view(path, input));
      case "create":
        return text(await this.#create(path, input));
      case "str_replace":
        return text(await this.#replace(path, input));
      case "insert":
        return text(await this.#insert(path, input));
      case "undo_edit":
        return text(await this.#undo(path));
    }
  }

  async #read(path: string): Promise<Bytes> {
    const read = await this.#caller.call("file.read", { path, length: FILE_MAX + 1 });
    const { data } = read as ResultOf<"file.read">;
    if (data.length > FILE_MAX) {
      throw new Mistake(`${path} is over ${FILE_MAX >> 20} MiB. Use a shell command on it.`);
    }
    return Buffer.from(data).toString("latin1");
  }

  async #store(path: string, data: Bytes): Promise<void> {
    await this.#caller.call("file.write", { path, data: Buffer.from(data, "latin1") });
  }

  async #write(edit: Edit): Promise<void> {
    await this.#store(edit.path, edit.after);
    if (!this.#canUndo) return;
    const history = this.#history;
    const size = () =>
      history.reduce((sum, kept) => sum + (kept.before?.length ?? 0) + kept.after.length, 0);
    history.push({ ...edit, path: posix.normalize(edit.path) });
    while (history.length > UNDO_EDITS_MAX || size() > UNDO_BYTES_MAX) history.shift();
  }

  /** Those lines as `cat -n` prints them, as far as there is room. */
  #numbered(lines: Bytes[], first: number, last: number): string {
    const shown: string[] = [];
    let size = -1;
    for (let number = Math.max(first, 1); number <= Math.min(last, lines.length); number++) {
      const line = Buffer.from(lines[number - 1] ?? "", "latin1").toString();
      const row = `${String(number).padStart(6)}\t${line.replace(/\r$/, "")}`;
      shown.push(row);
      size += Array.from(head(row, this.#maxCharacters + 1)).length + 1;
      if (size > this.#maxCharacters) {
        const note = `[Cut in line ${number} of ${lines.length}. Use view_range to see more.]`;
        return `${head(shown.join("\n"), this.#maxCharacters)}\n${note}`;
      }
    }
    return shown.join("\n");
  }

  async #view(path: string, input: Arguments): Promise<string> {
    let data: Bytes;
    try {
      data = await this.#read(path);
    } catch (error) {
      if (error instanceof IsDirectory) return this.#list(path);
      throw error;
    }
    if (data.includes("\0")) throw new Mistake(`${path} is not a text file.`);
    const lines = linesOf(data);
    if (lines.length === 0) return `${path} is empty.`;

    const hasRange = input.has("view_range");
    const [first, last] = hasRange ? input.numbers("view_range", "first", "last") : [1, -1];
    const end = last === -1 ? lines.length : last;
    if (first % 1 || end % 1 || first < 1 || first > lines.length || end < first) {
      const wanted = `two lines in order, from 1 to ${lines.length}, with -1 for the last`;
      throw input.wrong("view_range", wanted);
    }
    return this.#numbered(lines, first, end);
  }

  async #list(path: string): Promise<string> {
    const query = { path, pattern: "{*,*/*}", exclude: ".*", limit: ENTRIES_MAX };
    const found = (await this.#caller.call("file.glob", query)) as ResultOf<"file.glob">;
    const listing = found.matches.join("\n");
    const shown = head(listing, this.#maxCharacters);
    const isCut = found.truncated || shown !== listing;
    const ending = isCut ? "\n[There is more. View a directory further down.]" : "";
    return `Two levels of ${path}, without what is hidden:\n${shown || "(nothing)"}${ending}`;
  }

  async #create(path: string, input: Arguments): Promise<string> {
    const after = encode(input.text("file_text"));
    try {
      await this.#caller.call("file.stat", { path });
    } catch (error) {
      if (!(error instanceof FileNotFound)) throw error;
      await this.#write({ path, after });
      return `Created ${path}.`;
    }
    throw new Mistake(`${path} exists already. Edit it, or remove it first.`);
  }

  async #splice(path: string, data: Bytes, from: number, to: number, add: Bytes): Promise<string> {
    const after = data.slice(0, from) + add + data.slice(to);
    await this.#write({ path, before: data, after });
    const [first, last] = [lineAt(after, from), lineAt(after, from + add.length)];
    const around = this.#numbered(linesOf(after), first - CONTEXT, last + CONTEXT);
    return `Edited ${path}:\n${around || "(empty)"}`;
  }

  async #replace(path: string, input: Arguments): Promise<string> {
    const [wanted, replacement] = [input.text("old_str"), input.text("new_str", "")];
    if (!wanted) throw input.wrong("old_str", "some text of the file");
    const data = await this.#read(path);
    const [old, add] = [endedLike(data, encode(wanted)), endedLike(data, encode(replacement))];

    const start = data.indexOf(old);
    if (start < 0) {
      throw new Mistake(`${quote(wanted)} is not in ${path}. It must match exactly, spaces too.`);
    }
    const second = data.indexOf(old, start + 1);
    if (second >= 0) {
      throw new Mistake(
        `${quote(wanted)} is in ${path} more than once, as in lines ${lineAt(data, start)} ` +
          `and ${lineAt(data, second)}. Include more of the text around it.`,
      );
    }
    return this.#splice(path, data, start, start + old.length, add);
  }

  async #insert(path: string, input: Arguments): Promise<string> {
    const isOldStyle = input.has("new_str") && !input.has("insert_text");
    let add = encode(input.text(isOldStyle ? "new_str" : "insert_text"));
    const data = await this.#read(path);
    const lines = linesOf(data);
    const count = input.integer("insert_line", 0, lines.length);

    let start = lines.slice(0, count).reduce((sum, line) => sum + line.length + 1, 0);
    if (start > data.length) [start, add] = [data.length, `\n${add}`];
    else if (!add.endsWith("\n")) add += "\n";
    return this.#splice(path, data, start, start, endedLike(data, add));
  }

  async #undo(path: string): Promise<string> {
    const place = this.#history.findLastIndex((edit) => edit.path === posix.normalize(path));
    const edit = this.#history[place];
    if (!edit) throw new Mistake(`There is no edit of ${path} to undo.`);
    if ((await this.#read(path)) !== edit.after) {
      throw new Mistake(`${path} has changed since the last edit, and undoing would lose that.`);
    }

    if (edit.before === undefined) await this.#caller.call("file.remove", { path });
    else await this.#store(path, edit.before);
    this.#history.splice(place, 1);
    return `Undid the last edit of ${path}.`;
  }
}
