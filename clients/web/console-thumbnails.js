// Keeps the pictures of the cards in view fresh. No other card costs a screenshot.

import { call } from "./console-pass.js";
import { RpcError } from "./rpc.js";

const REFRESH_MS = 1000;
const RETRY_MS = 4000;
const TIMEOUT_MS = 5000;
const TICK_MS = 200;
const WIDTH_MAX = 800;

// A browser opens six connections to a host, and the list and the dialogs need some.
const IN_FLIGHT_MAX = 3;

/** @typedef {import("./console-card.js").Card} Card */

export class Thumbnails {
  /** @type {WeakMap<Element, {card: Card, dueAt: number}>} */
  #entries = new WeakMap();
  /** @type {Set<Element>} */
  #inView = new Set();
  #inFlight = 0;
  #isWanted;

  #observer = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes)
      if (isIntersecting && target.isConnected) this.#inView.add(target);
      else this.#inView.delete(target);
    this.#takeDue();
  });

  /** @param {() => boolean} isWanted Whether to take any just now. */
  constructor(isWanted) {
    this.#isWanted = isWanted;
    setInterval(() => this.#takeDue(), TICK_MS);
  }

  /** @param {Card} card */
  add(card) {
    if (!card.hasScreen) return;
    this.#entries.set(card.element, { card, dueAt: 0 });
    this.#observer.observe(card.element);
  }

  /** @param {Card} card */
  remove(card) {
    this.#observer.unobserve(card.element);
    this.#inView.delete(card.element);
  }

  #takeDue() {
    if (!this.#isWanted()) return;

    const due = [...this.#inView]
      .flatMap((element) => this.#entries.get(element) ?? [])
      .filter((entry) => entry.dueAt <= performance.now() && !entry.card.isPaused)
      .sort((a, b) => a.dueAt - b.dueAt);
    for (const entry of due.slice(0, IN_FLIGHT_MAX - this.#inFlight)) this.#take(entry);
  }

  /** @param {{card: Card, dueAt: number}} entry */
  async #take(entry) {
    const { card } = entry;
    const width = Math.min(Math.ceil(card.element.clientWidth * devicePixelRatio) || 1, WIDTH_MAX);
    const params = { session: card.session.id, format: "jpeg", fit: [width, width] };
    const startedAt = performance.now();

    entry.dueAt = Infinity;
    this.#inFlight++;
    try {
      const { data } = await call("screen.shot", params, TIMEOUT_MS);

      card.showPicture(`data:image/jpeg;base64,${data}`);
      entry.dueAt = performance.now() + REFRESH_MS;
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      // A manager that has stopped refuses at once. The page says so, and the last picture stays.
      // So it does for a paused session.
      const isStopped = error.kind === "unreachable" && performance.now() - startedAt <= REFRESH_MS;
      if (!isStopped && error.kind !== "paused" && !card.isPaused) card.showBlank("No picture just now");
      entry.dueAt = performance.now() + RETRY_MS;
    } finally {
      this.#inFlight--;
    }
    this.#takeDue();
  }
}
