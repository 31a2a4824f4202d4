/** A session's screen as a model sees it: shrunk, and with coordinates to match. */

import { Buffer } from "node:buffer";

import { plainOptions } from "../plain.js";
import { Mistake, quote } from "./calls.js";

export type Size = readonly [width: number, height: number];
export type Point = [x: number, y: number];

/** The box that pictures are shrunk into: fixed, or chosen for the screen's size. */
export type Fit = Size | ((screen: Size) => Size);

interface Dimensions {
  width?: number | null;
  height?: number | null;
}

/** What an adapter needs of a session. A Box is one. */
export interface Caller {
  readonly id: string;
  readonly info: Dimensions;
  call(method: string, params?: object): Promise<unknown>;
}

export interface Action {
  method: string;
  params: Record<string, unknown>;
}

/** The options of `screen.shot` that are the user's to choose. */
export interface ShotOptions {
  format?: "png" | "jpeg";
  quality?: number;
  cursor?: boolean;
  compact?: boolean;
}

export interface Picture {
  data: Uint8Array;
  format: "png" | "jpeg";
  width: number;
  height: number;
}

export interface StepOptions {
  picture?: boolean;
  region?: readonly number[];
  jpeg?: boolean;
  timeout_ms?: number;
  expect_change?: boolean;
}

/** With `picture: false` it has no fields of a Picture. */
export interface Stepped extends Picture {
  results: unknown[];
  failed?: { index: number; kind: string; message: string };
  settled: boolean;
  blocked: string[];
  url: string | null;
  title: string | null;
}

/** One of a step's actions. JSON leaves out the parameters that are undefined. */
export function action(method: string, params: Record<string, unknown> = {}): Action {
  return { method, params };
}

/** The size of the picture that `screen.shot` gives for `fit: box`. */
export function fitted(size: Size, box: Size): Size {
  const [[width, height], [boxWidth, boxHeight]] = [size, box];
  if (width <= boxWidth && height <= boxHeight) return size;
  if (width * boxHeight >= height * boxWidth) {
    return [boxWidth, Math.max(1, scale(height, width, boxWidth))];
  }
  return [Math.max(1, scale(width, height, boxHeight)), boxHeight];
}

/** The picture of a step or a shot, in base64. */
export function encoded({ data }: { data: Uint8Array }): string {
  return Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString("base64");
}

function scale(value: number, source: number, target: number): number {
  return Math.round((value * target) / source);
}

function sizeOf({ width, height }: Dimensions): Size {
  if (!width || !height) {
    throw new TypeError("This session has no screen: create a desktop or a headless one.");
  }
  return [width, height];
}

export class Screen {
  size: Size;
  readonly #caller: Caller;
  readonly #fit: Fit | undefined;
  readonly #shot: ShotOptions;

  constructor(caller: Caller, fit?: Fit, shot: ShotOptions = {}) {
    this.#shot = plainOptions(shot, 'shot: { format: "jpeg" }');
    this.size = sizeOf(caller.info);
    this.#caller = caller;
    this.#fit = fit;
  }

  get box(): Size {
    return typeof this.#fit === "function" ? this.#fit(this.size) : (this.#fit ?? this.size);
  }

  get shown(): Size {
    return fitted(this.size, this.box);
  }

  /** Learns the screen's size, which anyone may have changed. Call it before mapping. */
  async refresh(): Promise<void> {
    this.size = sizeOf((await this.#caller.call("session.get")) as Dimensions);
  }

  /** The screen's pixel for a point of the picture. */
  toScreen(x: number, y: number): Point {
    const [width, height] = this.shown;
    if (!(x >= 0 && x < width && y >= 0 && y < height)) {
      const size = this.shown.join("x");
      throw new Mistake(`The point ${quote([x, y])} is outside the ${size} screen.`);
    }
    return [
      Math.min(scale(x, width, this.size[0]), this.size[0] - 1),
      Math.min(scale(y, height, this.size[1]), this.size[1] - 1),
    ];
  }

  /** The picture's pixel for a point of the screen. */
  toModel(x: number, y: number): Point {
    const [width, height] = this.shown;
    return [
      Math.min(scale(x, this.size[0], width), width - 1),
      Math.min(scale(y, this.size[1], height), height - 1),
    ];
  }

  /** The screen's [x, y, width, height] for the picture's [x0, y0, x1, y1]. */
  region(corners: readonly [number, number, number, number]): [number, number, number, number] {
    const [[x0, y0, x1, y1], [width, height]] = [corners, this.shown];
    if (!(x0 >= 0 && x0 < x1 && x1 <= width && y0 >= 0 && y0 < y1 && y1 <= height)) {
      throw new Mistake(
        `The region ${quote(corners)} must be a top left and a bottom right corner ` +
          `within the ${this.shown.join("x")} screen.`,
      );
    }
    const [left, top] = this.toScreen(x0, y0);
    const [right, bottom] = [scale(x1, width, this.size[0]), scale(y1, height, this.size[1])];
    return [left, top, Math.max(1, right - left), Math.max(1, bottom - top)];
  }

  /** The result of `step`, with a fitted picture. The caller looks at `failed`. */
  async step(actions: readonly Action[] = [], options: StepOptions = {}): Promise<Stepped> {
    const { picture = true, region, jpeg, ...rest } = options;
    const format = jpeg ? "jpeg" : this.#shot.format;
    const frame = region ? { region, fit: this.shown, enlarge: true } : { fit: this.box };
    const shot = picture && { ...this.#shot, format, ...frame };
    return (await this.#caller.call("step", { actions, shot, ...rest })) as Stepped;
  }
}
