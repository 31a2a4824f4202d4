/** Plain JavaScript can pass anything, and spreading a number gives no error and no fields. */

import { InvalidParams } from "./errors.js";

/** The prototype is not compared with ours, since a test runner's realm has its own. */
function isPlain(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;

  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** A copy, since the caller may change its object for the next call. */
function plain<T extends object>(value: T | undefined, what: string, example: string): T {
  if (value === undefined || isPlain(value)) return { ...value } as T;
  throw new InvalidParams(`${what} have to be one plain object, as in ${example}.`);
}

export function plainParams<T extends object>(
  params: T | undefined,
  name: string,
  example = "box.mouse.click({ x: 640, y: 400 })",
): T {
  return plain(params, `The parameters of ${name}`, example);
}

export function plainOptions<T extends object>(options: T | undefined, example: string): T {
  return plain(options, "The options", example);
}
