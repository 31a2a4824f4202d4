/** OpenAI's computer actions. Each is one action of a step, so that their indexes agree. */

import { Arguments, field, Mistake } from "./calls.js";
import { action, type Action, type Point, type Screen } from "./screen.js";

const TYPES = [
  "click",
  "double_click",
  "drag",
  "keypress",
  "move",
  "screenshot",
  "scroll",
  "type",
  "wait",
] as const;
const BUTTONS = ["left", "right", "wheel", "middle", "back", "forward"];
const PIXELS_MAX = 100_000;

function isList(value: unknown): value is unknown[] {
  return Array.isArray(value);
}

function isNothing(value: unknown): boolean {
  return value === undefined || (isList(value) && value.length === 0);
}

function isName(key: unknown): key is string {
  return typeof key === "string" && key !== "" && !/\p{Surrogate}/u.test(key);
}

function batchOf(call: unknown): unknown[] {
  if ((field(call, "status") ?? "completed") !== "completed") {
    throw new Mistake("The call was cut off before it was complete.");
  }
  const [batch, single] = [field(call, "actions"), field(call, "action")];
  if (single === undefined && isList(batch)) return batch;
  if (single !== undefined && isNothing(batch)) return [single];
  throw new Mistake('A call must have either "actions", a list, or one "action".');
}

/** The manager knows all the names: this only makes a chord of them. */
function chord(given: Arguments): string {
  const value = given.get("keys");
  const keys = typeof value === "string" ? [value] : value;
  if (!isList(keys) || keys.length === 0 || !keys.every(isName)) {
    throw given.wrong("keys", "the names of one or more keys");
  }
  // To the manager a space would begin another chord.
  return keys.map((key) => key.replaceAll(" ", "") || "space").join("+");
}

function modifiersOf(given: Arguments): string | undefined {
  return isNothing(given.get("keys")) ? undefined : chord(given);
}

function point(given: Arguments, screen: Screen): Point {
  const read = (name: string) => given.number(name, -PIXELS_MAX, PIXELS_MAX);
  return screen.toScreen(read("x"), read("y"));
}

function click(given: Arguments, screen: Screen, count: number): Action {
  const [x, y] = point(given, screen);
  const button = given.choice("button", BUTTONS, "left").replace("wheel", "middle");
  return action("mouse.click", { x, y, button, count, modifiers: modifiersOf(given) });
}

function move(given: Arguments, screen: Screen): Action {
  const [x, y] = point(given, screen);
  return action("mouse.move", { x, y, modifiers: modifiersOf(given) });
}

function drag(given: Arguments, screen: Screen): Action {
  const points = given.get("path");
  if (!isList(points) || points.length < 2) throw given.wrong("path", "two or more points");
  const path = points.map((item) => {
    const isPair = isList(item) && item.length === 2;
    return point(new Arguments(isPair ? { x: item[0], y: item[1] } : item), screen);
  });
  return action("mouse.drag", { path, modifiers: modifiersOf(given) });
}

function scroll(given: Arguments, screen: Screen): Action {
  const [x, y] = point(given, screen);
  const zoom = screen.size[0] / screen.shown[0];
  const [dx, dy] = ["scroll_x", "scroll_y"].map((name) =>
    Math.trunc(given.number(name, -PIXELS_MAX, PIXELS_MAX, 0) * zoom),
  );
  return action("mouse.scroll", { x, y, dx, dy, unit: "pixel", modifiers: modifiersOf(given) });
}

function keypress(given: Arguments): Action {
  // OpenAI writes every name in capitals, so even a lone "A" does not ask for Shift.
  const keys = chord(given);
  return action("keyboard.press", { keys: keys.length === 1 ? keys.toLowerCase() : keys });
}

function translateAction(given: Arguments, screen: Screen, waitMs: number): Action {
  switch (given.choice("type", TYPES)) {
    case "click":
      return click(given, screen, 1);
    case "double_click":
      return click(given, screen, 2);
    case "drag":
      return drag(given, screen);
    case "keypress":
      return keypress(given);
    case "move":
      return move(given, screen);
    case "screenshot":
      return action("wait", { ms: 0 });
    case "scroll":
      return scroll(given, screen);
    case "type":
      return action("keyboard.type", { text: given.text("text") });
    case "wait":
      return action("wait", { ms: waitMs });
  }
}

/** All of a `computer_call`, or a Mistake that names the action at fault. */
export function translate(call: unknown, screen: Screen, waitMs: number): Action[] {
  return batchOf(call).map((item, index) => {
    try {
      return translateAction(new Arguments(item), screen, waitMs);
    } catch (error) {
      if (!(error instanceof Mistake)) throw error;
      throw new Mistake(`actions[${String(index)}]: ${error.message}`);
    }
  });
}
