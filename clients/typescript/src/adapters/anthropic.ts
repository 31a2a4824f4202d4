/** Claude's computer, bash and text editor tools, run in a session. */

import { plainOptions } from "../plain.js";
import { Bash } from "./anthropic-bash.js";
import { type Block, type Declaration, text, type Tool } from "./anthropic-blocks.js";
import {
  Browser,
  type BrowserCheck,
  type BrowserMembers,
  type Confirm,
} from "./anthropic-browser.js";
import { Computer, largestBox } from "./anthropic-computer.js";
import { Editor } from "./anthropic-editor.js";
import { explain, field, Mistake, quote } from "./calls.js";
import { type Caller, Screen, type ShotOptions, type Size } from "./screen.js";

export type { Block, BrowserCheck, BrowserMembers, Declaration };

const VERSIONS = {
  computer: ["computer_20250124", "computer_20251124", "computer_toolset_20260801"],
  bash: ["bash_20241022", "bash_20250124"],
  editor: [
    "text_editor_20241022",
    "text_editor_20250124",
    "text_editor_20250429",
    "text_editor_20250728",
  ],
} as const;

const BETAS = new Map([
  ["bash_20241022", "computer-use-2024-10-22"],
  ["text_editor_20241022", "computer-use-2024-10-22"],
  ["computer_20250124", "computer-use-2025-01-24"],
  ["computer_20251124", "computer-use-2025-11-24"],
]);

/** The API prescribes these words. */
const NOT_EXECUTED = new Map<unknown, string>([
  ["computer", "Not executed: an earlier computer action in this turn failed."],
  ["browser", "Not executed: an earlier action in this turn failed."],
]);

/** Each tool is offered in its newest version, in the one named, or not at all for null. */
export interface AnthropicOptions {
  computer?: (typeof VERSIONS.computer)[number] | null;
  bash?: (typeof VERSIONS.bash)[number] | null;
  editor?: (typeof VERSIONS.editor)[number] | null;
  /** Offers the browser toolset: true, or the members to turn on and off. */
  browser?: boolean | BrowserMembers;
  /** Allows each of its scripts and uploads, by returning true. */
  confirm?: Confirm;
  /** Pictures are shrunk into this, and always into the model's limits. */
  fit?: Size;
  /** Raises those limits to the ones of Claude 4.7 and later. */
  highResolution?: boolean;
  /** Answers each action with a picture. By default the toolset does not, and the tools do. */
  alwaysScreenshot?: boolean;
  shot?: ShotOptions;
  /** The time that a command may take. Default 120. */
  timeoutS?: number;
  /** Of a command's output, and of the view of a file. Default 30,000. */
  maxCharacters?: number;
}

export interface ToolResult {
  type: "tool_result";
  tool_use_id: string;
  toolset_name?: string;
  content: Block[];
  is_error?: boolean;
}

/** A message, its `content`, or one block of that. */
export type Output = { content: readonly object[] } | readonly object[] | { type: string };

function blocksOf(given: Output): readonly object[] {
  if ((field(given, "type") ?? "message") !== "message") return [given];
  return (field(given, "content") ?? given) as readonly object[];
}

/** The field of a `tool_use` block that selects the tool, and its value. */
function address({ declaration }: Tool): [key: string, value: string] {
  if ("name" in declaration) return ["name", declaration.name];
  return ["toolset_name", declaration.type.replace(/_.*/, "")];
}

function checkVersions(options: AnthropicOptions): void {
  for (const [option, versions] of Object.entries<readonly unknown[]>(VERSIONS)) {
    const version = field(options, option);
    if (version !== undefined && !versions.includes(version)) {
      throw new TypeError(`${option} must be one of ${versions.join(", ")}, or null.`);
    }
  }
}

export class AnthropicAdapter {
  readonly #tools: Tool[] = [];

  constructor(box: Caller, options: AnthropicOptions = {}) {
    plainOptions(options, "new AnthropicAdapter(box, { browser: true })");
    const { computer = "computer_toolset_20260801", bash = "bash_20250124" } = options;
    const { editor = "text_editor_20250728", fit, highResolution = false } = options;
    const { timeoutS = 120, maxCharacters = 30_000 } = options;
    checkVersions(options);
    if (!(Math.min(timeoutS, maxCharacters, ...(fit ?? [])) > 0)) {
      throw new RangeError("fit, timeoutS and maxCharacters must be above 0.");
    }

    const screen = (): Screen =>
      new Screen(box, (size) => largestBox(size, highResolution, fit), options.shot);
    if (computer) this.#tools.push(new Computer(screen(), computer, options.alwaysScreenshot));
    if (options.browser) {
      const { browser, confirm, alwaysScreenshot = false } = options;
      const members = browser === true ? {} : browser;
      this.#tools.push(new Browser(box, screen(), members, confirm, alwaysScreenshot));
    }
    if (bash) this.#tools.push(new Bash(box, bash, timeoutS, maxCharacters));
    if (editor) this.#tools.push(new Editor(box, editor, maxCharacters));
  }

  /** The request's `tools`. Read it for each request, since it follows the screen's size. */
  get tools(): Declaration[] {
    return this.#tools.map((tool) => ({ ...tool.declaration }));
  }

  /** The request's `betas`. The default tools need none. */
  get betas(): string[] {
    return [...new Set(this.tools.flatMap((tool) => BETAS.get(tool.type) ?? []))].sort();
  }

  /** Runs the calls in a message, its content or a block. Each gets a `tool_result`. */
  async handle(message: Output): Promise<ToolResult[]> {
    const results: ToolResult[] = [];
    const halted = new Set<unknown>();
    for (const call of blocksOf(message)) {
      if (field(call, "type") !== "tool_use") continue;
      const { id, toolset_name } = call as { id: string; toolset_name?: string | null };
      const result: ToolResult = { type: "tool_result", tool_use_id: id, content: [] };
      if (toolset_name) result.toolset_name = toolset_name;
      try {
        if (halted.has(toolset_name)) throw new Mistake(NOT_EXECUTED.get(toolset_name));
        result.content = await this.#run(call);
      } catch (error) {
        result.content = text(explain(error));
        result.is_error = true;
        if (NOT_EXECUTED.has(toolset_name)) halted.add(toolset_name);
      }
      results.push(result);
    }
    return results;
  }

  async #run(call: object): Promise<Block[]> {
    const key = field(call, "toolset_name") ? "toolset_name" : "name";
    const known: string[] = [];
    for (const tool of this.#tools) {
      const [kind, name] = address(tool);
      if (kind === key && name === field(call, key)) {
        return tool.run(field(call, "name") as string, field(call, "input"));
      }
      known.push(kind === "name" ? name : `the ${name} toolset`);
    }
    const missing = `${key === "name" ? "tool" : "toolset"} ${quote(field(call, key))}`;
    throw new Mistake(`There is no ${missing}. Use one of: ${known.join(", ")}.`);
  }
}
