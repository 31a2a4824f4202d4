// Where in the recording the replay is, and how that moves while it plays.

import { countUntil } from "./replay-film.js";

// Skipping leaves this much after one thing has happened, and this much before the next.
const LINGER_MS = 1500;
const LEAD_MS = 500;

// A hidden tab gets no animation frames, and should go on from where it was.
const TICK_MAX_MS = 250;

/**
 * As 1:05 or 2:01:05.
 * @param {number} ms
 */
export function clockText(ms) {
  const [hours, minutes, seconds] = [ms / 3600000, (ms / 60000) % 60, (ms / 1000) % 60].map(Math.floor);
  const two = (/** @type {number} */ number) => String(number).padStart(2, "0");

  return hours ? `${hours}:${two(minutes)}:${two(seconds)}` : `${minutes}:${two(seconds)}`;
}

export class ReplayClock {
  at = 0;
  speed = 1;
  skipsIdle = true;
  isPlaying = false;
  #request = 0;

  /**
   * @param {number} length In milliseconds.
   * @param {{at: number}[]} moments When something happens, in order.
   * @param {() => void} onChange
   */
  constructor(length, moments, onChange) {
    this.length = length;
    this.moments = moments;
    this.onChange = onChange;
  }

  /** @param {number} at */
  seek(at) {
    this.at = Math.min(Math.max(at, 0), this.length);
    if (this.at === this.length) this.isPlaying = false;
    this.onChange();
  }

  toggle() {
    cancelAnimationFrame(this.#request);
    this.isPlaying = !this.isPlaying;
    this.seek(this.isPlaying && this.at === this.length ? 0 : this.at);
    this.#tickAfter(performance.now());
  }

  /** @param {number} then */
  #tickAfter(then) {
    this.#request = requestAnimationFrame((now) => {
      if (!this.isPlaying) return;

      const elapsed = Math.min(Math.max(now - then, 0), TICK_MAX_MS);
      this.seek(this.#pastIdle(this.at + elapsed * this.speed));
      this.#tickAfter(now);
    });
  }

  /** @param {number} at */
  #pastIdle(at) {
    const count = countUntil(this.moments, at);
    const last = this.moments[count - 1]?.at ?? 0;
    const next = this.moments[count]?.at ?? this.length;

    return this.skipsIdle && at > last + LINGER_MS ? Math.max(at, next - LEAD_MS) : at;
  }
}
