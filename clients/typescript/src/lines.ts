/** Whole lines from the pieces of several streams. */

/** Characters. A longer line comes in parts. */
const LINE_MAX = 1 << 20;

export class Lines {
  readonly #partial = new Map<string, string>();
  #whole: string[] = [];
  #taken = 0;

  add(stream: string, text: string): void {
    const lines = ((this.#partial.get(stream) ?? "") + text).split("\n");
    const rest = lines.pop() ?? "";

    for (const line of lines) this.#whole.push(line.endsWith("\r") ? line.slice(0, -1) : line);
    this.#partial.delete(stream);
    if (rest.length > LINE_MAX) this.#whole.push(rest);
    else if (rest) this.#partial.set(stream, rest);
  }

  /** Nothing more will come, so a line needs no end. */
  finish(): void {
    this.#whole.push(...this.#partial.values());
    this.#partial.clear();
  }

  /** Those that a loop leaves are there for the next. */
  *take(): Generator<string, void> {
    while (this.#taken < this.#whole.length) yield this.#whole[this.#taken++] as string;
    this.#whole = [];
    this.#taken = 0;
  }
}
