/** Anthropic's bash tool, on a named shell. */

import { randomUUID } from "node:crypto";

import type { ResultOf } from "../api.js";
import { type BashDeclaration, type Block, text } from "./anthropic-blocks.js";
import { Arguments, blockedNote, head, Mistake } from "./calls.js";
import type { Caller } from "./screen.js";

/** Fetched so as to show the end of the output, where the error usually is. */
const OUTPUT_MAX = 4 << 20;

function clip(output: string, limit: number, hasEnd: boolean): string {
  if (!hasEnd) return `${head(output, limit)}\n[The rest was left out. Redirect it to a file.]`;
  const characters = Array.from(output);
  if (characters.length <= limit) return output;
  const half = Math.floor(limit / 2);
  const [start, end] = [head(output, half), characters.slice(half - limit).join("")];
  return `${start}\n[${characters.length - limit} characters were left out.]\n${end}`;
}

export class Bash {
  readonly declaration: BashDeclaration;
  readonly #caller: Caller;
  readonly #timeoutS: number;
  readonly #maxCharacters: number;
  #shell = randomUUID();

  constructor(caller: Caller, type: BashDeclaration["type"], timeoutS: number, limit: number) {
    this.declaration = { type, name: "bash" };
    this.#caller = caller;
    this.#timeoutS = timeoutS;
    this.#maxCharacters = limit;
  }

  async run(_name: string, values: unknown): Promise<Block[]> {
    const input = new Arguments(values);
    if (input.flag("restart", false)) {
      this.#shell = randomUUID();
      if (!input.get("command")) return text("The shell has been restarted.");
    }

    const ran = (await this.#caller.call("exec.run", {
      command: input.text("command"),
      shell: this.#shell,
      merge: true,
      timeout_s: this.#timeoutS,
      max_output: OUTPUT_MAX,
    })) as ResultOf<"exec.run">;
    const output = clip(ran.stdout.replace(/\n$/, ""), this.#maxCharacters, !ran.truncated);
    const lines = [output.trim() && output, this.#ending(ran), blockedNote(ran.blocked)];
    const report = lines.filter(Boolean).join("\n");
    if (ran.timed_out) throw new Mistake(report);
    return text(report || "(no output)");
  }

  #ending(ran: ResultOf<"exec.run">): string {
    if (ran.timed_out) {
      return (
        `The command was killed after ${this.#timeoutS} s. The shell is as it was ` +
        "before. Run long commands in the background, with their output in a file."
      );
    }
    if (ran.out_of_memory) return `Exit code ${ran.exit_code}: the session ran out of memory.`;
    return ran.exit_code ? `Exit code ${ran.exit_code}.` : "";
  }
}
