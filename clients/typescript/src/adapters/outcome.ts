/** Running a call for a vendor whose every reply needs a picture, even that to a mistake. */

import { Buffer } from "node:buffer";

import { explain } from "./calls.js";
import type { Action, Screen, Stepped } from "./screen.js";

export interface Outcome {
  step: Pick<Stepped, "data" | "format" | "blocked">;
  error?: string;
  /** The index of the action that failed. Absent if none had started. */
  failedAt?: number;
}

/** One grey pixel, for when the session is paused. */
const NO_PICTURE: Outcome["step"] = {
  format: "png",
  data: Buffer.from(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==",
    "base64",
  ),
  blocked: [],
};

async function refused(screen: Screen, reason: string): Promise<Outcome> {
  try {
    return { step: await screen.step([], { timeout_ms: 0 }), error: reason };
  } catch (error) {
    explain(error);
    return { step: NO_PICTURE, error: `${reason} No screenshot could be taken.` };
  }
}

/** Runs the actions that `plan` makes once the screen's size is known. */
export async function attempt(screen: Screen, plan: () => Action[]): Promise<Outcome> {
  try {
    await screen.refresh();
    const step = await screen.step(plan());
    return step.failed ? { step, error: step.failed.message, failedAt: step.failed.index } : { step };
  } catch (error) {
    return refused(screen, explain(error));
  }
}
