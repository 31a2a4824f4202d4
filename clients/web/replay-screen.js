// Keeps a canvas showing the screen as it was at a chosen time.

import { countUntil, visiblePatches } from "./replay-film.js";

/** @typedef {import("./replay-film.js").Patch} Patch */

// Decoded side by side, and so held in memory together.
const BATCH_SIZE = 32;

/**
 * Gives null for a damaged picture. A Blob costs more to make than a small patch does to decode,
 * but not every browser has ImageDecoder.
 * @param {Patch} patch
 */
async function decode({ png: data }) {
  const type = "image/png";
  const decoder = "ImageDecoder" in globalThis ? new ImageDecoder({ data, type }) : null;

  try {
    return decoder ? (await decoder.decode()).image : await createImageBitmap(new Blob([data], { type }));
  } catch {
    return null;
  } finally {
    decoder?.close();
  }
}

export class ReplayScreen {
  // A picture is put together here, so that half of one is never seen.
  #draft = document.createElement("canvas");
  #drawn = 0;
  #wanted = 0;
  #isBusy = false;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Patch[]} patches At least one.
   * @param {{onResize: () => void, onDamage: () => void}} listener
   */
  constructor(canvas, patches, listener) {
    this.canvas = canvas;
    this.patches = patches;
    this.listener = listener;
  }

  /**
   * Of the times that are asked for during a drawing, only the last is drawn.
   * @param {number} at
   */
  async show(at) {
    this.#wanted = countUntil(this.patches, Math.max(at, this.patches[0].at));
    if (this.#isBusy || this.#wanted === this.#drawn) return;

    this.#isBusy = true;
    this.canvas.setAttribute("aria-busy", "true");
    while (this.#wanted !== this.#drawn) {
      await this.#compose(this.#wanted);
      this.#present();
    }
    this.canvas.setAttribute("aria-busy", "false");
    this.#isBusy = false;
  }

  /** @param {number} count Of the patches that have happened. */
  async #compose(count) {
    const { screenWidth: width, screenHeight: height } = this.patches[count - 1];
    const goesOn = count > this.#drawn && width === this.#draft.width && height === this.#draft.height;
    const visible = visiblePatches(this.patches, goesOn ? this.#drawn : 0, count);
    const context = this.#draft.getContext("2d", { alpha: false });

    if (!goesOn) Object.assign(this.#draft, { width, height });
    for (let i = 0; i < visible.length; i += BATCH_SIZE) {
      const batch = visible.slice(i, i + BATCH_SIZE);

      for (const [j, bitmap] of (await Promise.all(batch.map(decode))).entries()) {
        if (bitmap) context?.drawImage(bitmap, batch[j].x, batch[j].y);
        else this.listener.onDamage();
        bitmap?.close();
      }
    }
    this.#drawn = count;
  }

  #present() {
    const { width, height } = this.#draft;

    if (this.canvas.width !== width || this.canvas.height !== height) {
      Object.assign(this.canvas, { width, height });
      this.listener.onResize();
    }
    this.canvas.getContext("2d", { alpha: false })?.drawImage(this.#draft, 0, 0);
  }
}
