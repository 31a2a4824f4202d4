/** Reading a model's tool call, and telling the model what went wrong with it. */

import {
  Closed,
  ConnectionLost,
  DeskboxError,
  Forbidden,
  Incompatible,
  NoManager,
  SessionEnded,
} from "../errors.js";

const QUOTE_MAX = 80;

const FATAL = [SessionEnded, Forbidden, ConnectionLost, NoManager, Incompatible, Closed];

/** A call that was malformed or failed. Its text is for the model. */
export class Mistake extends Error {}

/** What to tell the model about `error`. Throws it again if no model can mend it. */
export function explain(error: unknown): string {
  const fatal = FATAL.some((kind) => error instanceof kind);
  if (error instanceof Mistake || (error instanceof DeskboxError && !fatal)) return error.message;
  throw error;
}

/** A sentence that names the hosts which the proxy denied, or nothing. */
export function blockedNote(hosts: readonly string[]): string {
  return hosts.length > 0 ? `The network policy blocked: ${hosts.join(", ")}.` : "";
}

/** A field of what may not be an object at all. A null is undefined. */
export function field(item: unknown, name: string): unknown {
  if (typeof item !== "object" || item === null) return undefined;
  return (item as Record<string, unknown>)[name] ?? undefined;
}

/** The first `count` characters, with none cut in half. */
export function head(text: string, count: number): string {
  if (text.length <= count) return text;
  const characters = Array.from(text.slice(0, 2 * count));
  return characters.slice(0, count).join("");
}

/** `value` as short JSON, for a message. */
export function quote(value: unknown): string {
  const text = JSON.stringify(value ?? null);
  const start = head(text, QUOTE_MAX);
  return start === text ? text : `${start}...`;
}

/** Whether it is a number that JSON carries exactly, which NaN is not. */
export function isNumber(value: unknown): value is number {
  return typeof value === "number" && Math.abs(value) < 2 ** 53;
}

/**
 * A model's arguments. Each reader returns a checked value or throws a Mistake.
 * A null counts as absent, and an argument with no `fallback` is required.
 */
export class Arguments {
  readonly #values: object;

  constructor(values: unknown) {
    if (typeof values !== "object" || values === null || Array.isArray(values)) {
      throw new Mistake(`The arguments must be an object, not ${quote(values)}.`);
    }
    this.#values = values;
  }

  has(name: string): boolean {
    return this.get(name) !== undefined;
  }

  /** The value, unchecked. */
  get(name: string, fallback?: unknown): unknown {
    return field(this.#values, name) ?? fallback;
  }

  wrong(name: string, wanted: string): Mistake {
    if (!this.has(name)) return new Mistake(`"${name}" is required: ${wanted}.`);
    return new Mistake(`"${name}" must be ${wanted}, not ${quote(this.get(name))}.`);
  }

  text(name: string, fallback?: string): string {
    const value = this.get(name, fallback);
    if (typeof value !== "string") throw this.wrong(name, "a string");
    if (/\p{Surrogate}/u.test(value)) throw this.wrong(name, "valid Unicode");
    return value;
  }

  flag(name: string, fallback?: boolean): boolean {
    const value = this.get(name, fallback);
    if (typeof value !== "boolean") throw this.wrong(name, "true or false");
    return value;
  }

  choice<Choice extends string>(
    name: string,
    choices: readonly Choice[],
    fallback?: Choice,
  ): Choice {
    const value = this.get(name, fallback);
    const found = choices.find((choice) => choice === value);
    if (found === undefined) throw this.wrong(name, `one of ${choices.join(", ")}`);
    return found;
  }

  number(name: string, low: number, high: number, fallback?: number): number {
    const value = this.get(name, fallback);
    if (!isNumber(value) || value < low || value > high) {
      throw this.wrong(name, `a number from ${String(low)} to ${String(high)}`);
    }
    return value;
  }

  integer(name: string, low: number, high: number, fallback?: number): number {
    const value = this.get(name, fallback);
    if (!isNumber(value) || !Number.isInteger(value) || value < low || value > high) {
      throw this.wrong(name, `a whole number from ${String(low)} to ${String(high)}`);
    }
    return value;
  }

  /** A list with one number for each of `parts`, as in `numbers("coordinate", "x", "y")`. */
  numbers<Parts extends string[]>(name: string, ...parts: Parts): { [K in keyof Parts]: number } {
    const value = this.get(name);
    if (!Array.isArray(value) || value.length !== parts.length || !value.every(isNumber)) {
      throw this.wrong(name, `${String(parts.length)} numbers, [${parts.join(", ")}]`);
    }
    return value as { [K in keyof Parts]: number };
  }
}
