/** OpenAI's computer tool, and its preview form, for the Responses API. */

import { plainOptions } from "../plain.js";
import { blockedNote, field } from "./calls.js";
import { translate } from "./openai-actions.js";
import { attempt, type Outcome } from "./outcome.js";
import { type Confirm, requireConfirmation, type SafetyCheck } from "./safety.js";
import { type Caller, encoded, Screen, type ShotOptions, type Size } from "./screen.js";

export { type Confirm, NotConfirmed, type SafetyCheck } from "./safety.js";

const TOOLS = ["computer", "computer_use_preview"] as const;

/** The note goes as a user's message, so it says whose words these really are. */
const NOTE_HEADING = "Automatic report from the computer tool, not from the user:";

export type Environment = "browser" | "linux" | "ubuntu";

export interface OpenAIOptions {
  /** By default `computer`. */
  tool?: (typeof TOOLS)[number];
  /** Only the preview declares it: by default `browser` if headless, and otherwise `linux`. */
  environment?: Environment;
  /** Is asked about each safety check, and approves it by returning true. */
  confirm?: Confirm;
  /** What pictures are shrunk into: by default 1600x900. */
  fit?: Size;
  shot?: ShotOptions;
  /** How long the action `wait` lasts: by default 2000. */
  waitMs?: number;
}

export type Tool =
  | { type: "computer" }
  | {
      type: "computer_use_preview";
      environment: Environment;
      display_width: number;
      display_height: number;
    };

export interface Acknowledgement {
  id: string;
  code?: string;
  message?: string;
}

export interface CallOutput {
  type: "computer_call_output";
  call_id: string;
  output: { type: "computer_screenshot"; image_url: string; detail?: "original" };
  acknowledged_safety_checks?: Acknowledgement[];
}

export interface Note {
  type: "message";
  role: "user";
  content: string;
}

/** A response, its `output`, or one item of that. */
export type Output = { output: readonly object[] } | readonly object[] | { type: string };

function computerCalls(response: Output): object[] {
  const items = "type" in response ? [response] : "output" in response ? response.output : response;
  return items.filter((item) => field(item, "type") === "computer_call");
}

function pending(call: object): Acknowledgement[] {
  return [field(call, "pending_safety_checks") ?? []].flat().map((check) => {
    const entries = ["id", "code", "message"].map((name) => [name, field(check, name)] as const);
    return Object.fromEntries(entries.filter(([, value]) => value)) as unknown as Acknowledgement;
  });
}

function checksOf(call: object): SafetyCheck[] {
  return pending(call).map(({ code = "", message = "" }) => ({ code, message, call }));
}

function trouble({ error, failedAt }: Outcome): string {
  if (!error) return "";
  if (failedAt === undefined) return `None of the call's actions ran. ${error}`;
  return `actions[${String(failedAt)}] failed, and any after it did not run. ${error}`;
}

/** OpenAI's computer tool in a Box. */
export class OpenAIAdapter {
  readonly #tool: Tool["type"];
  readonly #environment: Environment;
  readonly #confirm: Confirm | undefined;
  readonly #waitMs: number;
  readonly #screen: Screen;

  constructor(box: Caller, options: OpenAIOptions = {}) {
    plainOptions(options, "new OpenAIAdapter(box, { confirm })");
    const { tool = "computer", fit = [1600, 900], waitMs = 2000 } = options;
    if (!TOOLS.includes(tool)) throw new TypeError(`tool must be one of ${TOOLS.join(", ")}.`);
    if (!(Math.min(...fit) > 0)) throw new RangeError("fit must be a positive width and height.");
    const isHeadless = field(box.info, "kind") === "headless";
    this.#tool = tool;
    this.#environment = options.environment ?? (isHeadless ? "browser" : "linux");
    this.#confirm = options.confirm;
    this.#waitMs = waitMs;
    this.#screen = new Screen(box, fit, options.shot);
  }

  /** For the request's `tools`. */
  get tools(): Tool[] {
    if (this.#tool === "computer") return [{ type: "computer" }];
    const [display_width, display_height] = this.#screen.shown;
    return [{ type: this.#tool, environment: this.#environment, display_width, display_height }];
  }

  /** Runs the computer calls in a response or its output, and returns the next `input`. */
  async handle(response: Output): Promise<(CallOutput | Note)[]> {
    const calls = computerCalls(response);
    await requireConfirmation(calls.flatMap(checksOf), this.#confirm);

    const items: CallOutput[] = [];
    const notes: string[] = [];
    let outcome: Outcome | undefined;
    for (const call of calls) {
      const id = field(call, "call_id");
      if (typeof id !== "string") {
        notes.push('A call without a "call_id" did not run.');
        continue;
      }
      let note = "It did not run, because an earlier call failed.";
      if (!outcome?.error) {
        outcome = await attempt(this.#screen, () => translate(call, this.#screen, this.#waitMs));
        note = `${trouble(outcome)} ${blockedNote(outcome.step.blocked)}`.trim();
      }
      items.push(this.#output(id, pending(call), outcome));
      if (note) notes.push(`${id}: ${note}`);
    }
    if (notes.length === 0) return items;
    const content = [NOTE_HEADING, ...notes].join("\n");
    return [...items, { type: "message", role: "user", content }];
  }

  #output(id: string, checks: Acknowledgement[], { step }: Outcome): CallOutput {
    const image_url = `data:image/${step.format};base64,${encoded(step)}`;
    const item: CallOutput = {
      type: "computer_call_output",
      call_id: id,
      output: { type: "computer_screenshot", image_url },
    };
    if (this.#tool === "computer") item.output.detail = "original";
    if (checks.length > 0) item.acknowledged_safety_checks = checks;
    return item;
  }
}
