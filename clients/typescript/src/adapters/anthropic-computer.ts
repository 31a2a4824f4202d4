/** Anthropic's computer tool and computer toolset, which have the same actions. */

import {
  type Block,
  type ComputerDeclaration,
  image,
  PICTURE_MAX,
  text,
} from "./anthropic-blocks.js";
import { Arguments, blockedNote, Mistake, quote } from "./calls.js";
import { action, fitted } from "./screen.js";
import type { Action, Point, Screen, Size, StepOptions, Stepped } from "./screen.js";

const TOOLSET = "computer_toolset_20260801";

const DURATION_MAX_S = 300;
const REPEAT_MAX = 100;
const NOTCHES_MAX = 1000;

/** A picture costs one token for each square of this many pixels a side. */
const PATCH = 28;

const CLICKS = {
  left_click: { button: "left", count: 1 },
  right_click: { button: "right", count: 1 },
  middle_click: { button: "middle", count: 1 },
  double_click: { button: "left", count: 2 },
  triple_click: { button: "left", count: 3 },
};
const DIRECTIONS = { up: [0, -1], down: [0, 1], left: [-1, 0], right: [1, 0] } as const;
const ACTIONS = [
  ...(["screenshot", "cursor_position", "mouse_move"] as const),
  ...(Object.keys(CLICKS) as (keyof typeof CLICKS)[]),
  ...(["left_click_drag", "left_mouse_down", "left_mouse_up", "scroll"] as const),
  ...(["type", "key", "hold_key", "wait", "zoom"] as const),
];

type Name = (typeof ACTIONS)[number];
type Input = Exclude<Name, "screenshot" | "zoom" | "cursor_position">;

/** The largest box within `fit` that gives a picture within the model's limits. */
export function largestBox(screen: Size, highResolution: boolean, fit?: Size): Size {
  const tokens = highResolution ? 4784 : 1568;
  for (let edge = highResolution ? 2576 : 1568; ; edge--) {
    const box: Size = fit ? [Math.min(edge, fit[0]), Math.min(edge, fit[1])] : [edge, edge];
    const [width, height] = fitted(screen, box);
    if (Math.ceil(width / PATCH) * Math.ceil(height / PATCH) <= tokens) return box;
  }
}

function modifiersOf(input: Arguments): string | undefined {
  // Anthropic's documents call them "text", and its demo "key".
  return input.text(input.has("text") ? "text" : "key", "") || undefined;
}

function durationMs(input: Arguments): number {
  return Math.ceil(input.number("duration", 0, DURATION_MAX_S) * 1000);
}

export class Computer {
  readonly #screen: Screen;
  readonly #version: ComputerDeclaration["type"];
  readonly #alwaysScreenshot: boolean;
  readonly #actions: Name[];

  constructor(screen: Screen, version: ComputerDeclaration["type"], alwaysScreenshot?: boolean) {
    this.#screen = screen;
    this.#version = version;
    this.#alwaysScreenshot = alwaysScreenshot ?? version !== TOOLSET;
    this.#actions = ACTIONS.filter((name) => name !== "zoom" || version !== "computer_20250124");
  }

  get declaration(): ComputerDeclaration {
    const type = this.#version;
    if (type === TOOLSET) return { type };
    const [display_width_px, display_height_px] = this.#screen.shown;
    const zoom = this.#actions.includes("zoom") ? { enable_zoom: true } : {};
    return { type, name: "computer", display_width_px, display_height_px, ...zoom };
  }

  async run(member: string, values: unknown): Promise<Block[]> {
    const input = new Arguments(values);
    const name =
      this.#version === TOOLSET
        ? this.#actions.find((known) => known === member)
        : input.choice("action", this.#actions);
    if (!name) {
      throw new Mistake(`There is no action ${quote(member)}. Use one of ${ACTIONS.join(", ")}.`);
    }

    await this.#screen.refresh();
    switch (name) {
      case "screenshot":
        return this.#show([]);
      case "zoom":
        return this.#show([], this.#screen.region(input.numbers("region", "x0", "y0", "x1", "y1")));
      case "cursor_position": {
        const [x, y] = this.#screen.toModel(...(await this.#pointer()));
        return text(`X=${x},Y=${y}`);
      }
    }

    const actions = [await this.#translate(name, input)];
    if (this.#alwaysScreenshot) return this.#show(actions);
    const step = await this.#step(actions, { picture: false });
    return text("OK", blockedNote(step.blocked));
  }

  async #step(actions: Action[], options: StepOptions): Promise<Stepped> {
    const step = await this.#screen.step(actions, options);
    if (!step.failed) return step;
    throw new Mistake(`${step.failed.message} ${blockedNote(step.blocked)}`.trim());
  }

  async #show(actions: Action[], region?: number[]): Promise<Block[]> {
    const step = await this.#step(actions, { region });
    const isTooLarge = step.data.length > PICTURE_MAX;
    const shot = isTooLarge ? await this.#step([], { region, jpeg: true, timeout_ms: 0 }) : step;
    return [...text(blockedNote(step.blocked)), image(shot)];
  }

  async #pointer(): Promise<Point> {
    const step = await this.#step([action("mouse.position")], { picture: false, timeout_ms: 0 });
    const { x, y } = step.results[0] as { x: number; y: number };
    return [x, y];
  }

  #point(input: Arguments, name = "coordinate"): Point {
    return this.#screen.toScreen(...input.numbers(name, "x", "y"));
  }

  #mouse(method: string, input: Arguments, params: object = {}): Action {
    const [x, y] = input.has("coordinate") ? this.#point(input) : [];
    return action(method, { x, y, ...params });
  }

  async #drag(input: Arguments): Promise<Action> {
    const hasStart = input.has("start_coordinate");
    const start = hasStart ? this.#point(input, "start_coordinate") : await this.#pointer();
    const path = [start, this.#point(input)];
    return action("mouse.drag", { path, modifiers: modifiersOf(input) });
  }

  #scroll(input: Arguments): Action {
    const direction = input.choice("scroll_direction", ["up", "down", "left", "right"]);
    const notches = input.integer("scroll_amount", 0, NOTCHES_MAX);
    const [dx, dy] = DIRECTIONS[direction].map((sign) => sign * notches);
    return this.#mouse("mouse.scroll", input, { dx, dy, modifiers: modifiersOf(input) });
  }

  async #translate(name: Input, input: Arguments): Promise<Action> {
    switch (name) {
      case "mouse_move": {
        const [x, y] = this.#point(input);
        return action("mouse.move", { x, y });
      }
      case "left_click_drag":
        return this.#drag(input);
      case "left_mouse_down":
        return this.#mouse("mouse.down", input);
      case "left_mouse_up":
        return this.#mouse("mouse.up", input);
      case "scroll":
        return this.#scroll(input);
      case "type":
        return action("keyboard.type", { text: input.text("text") });
      case "key": {
        const [keys, repeat] = [input.text("text"), input.integer("repeat", 1, REPEAT_MAX, 1)];
        return action("keyboard.press", { keys, repeat });
      }
      case "hold_key":
        return action("keyboard.press", { keys: input.text("text"), hold_ms: durationMs(input) });
      case "wait":
        return action("wait", { ms: durationMs(input) });
    }
    return this.#mouse("mouse.click", input, { ...CLICKS[name], modifiers: modifiersOf(input) });
  }
}
