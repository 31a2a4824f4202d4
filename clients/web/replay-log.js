// The timeline beside the picture, and its marks on the scrubber.

import { clockText } from "./replay-clock.js";
import { timelineItem } from "./timeline.js";

/** @typedef {import("./timeline.js").SessionEvent} SessionEvent */
/** @typedef {{at: number, tone: string, event: SessionEvent}} LogEntry */

// Entries in the document at once. A browser takes seconds to lay out tens of thousands.
const PAGE_SIZE = 200;

// Events that fall in one slot of the scrubber get one mark, with the last of these tones.
const MARK_SLOTS = 240;
const TONES = ["muted", "live", "accent", "waiting", "failed"];

/**
 * An event with a field of the wrong type is left out, and the others still play.
 * @param {SessionEvent} event
 */
function toneOf(event) {
  try {
    return timelineItem(event)?.dataset.tone;
  } catch {
    return undefined;
  }
}

/**
 * The events that are shown, in order of time.
 * @param {SessionEvent[]} events
 * @param {number} startMs
 * @param {number} length
 * @returns {LogEntry[]}
 */
export function logEntries(events, startMs, length) {
  const entries = events.flatMap((event) => {
    const at = Math.min(Math.max(Math.round(event.time * 1000) - startMs, 0), length);
    const tone = toneOf(event);

    return tone ? [{ at, tone, event }] : [];
  });

  return entries.sort((a, b) => a.at - b.at);
}

/**
 * @param {LogEntry[]} entries
 * @param {number} length
 */
export function scrubberMarks(entries, length) {
  /** @type {Map<number, LogEntry>} */
  const slots = new Map();

  for (const entry of entries) {
    const slot = Math.round((entry.at / length) * MARK_SLOTS);

    if (TONES.indexOf(entry.tone) > TONES.indexOf(slots.get(slot)?.tone ?? "")) slots.set(slot, entry);
  }
  return [...slots.values()].map(({ at, tone }) => {
    const mark = document.createElement("span");

    mark.dataset.tone = tone;
    mark.style.left = `${(at / length) * 100}%`;
    return mark;
  });
}

export class ReplayLog {
  current = -1;
  #first = -1;

  /**
   * @param {{list: HTMLElement, earlier: HTMLElement, later: HTMLElement}} elements
   * @param {LogEntry[]} entries
   * @param {(index: number) => void} onChoose
   */
  constructor(elements, entries, onChoose) {
    this.elements = elements;
    this.entries = entries;
    this.onChoose = onChoose;
    elements.earlier.addEventListener("click", () => onChoose(this.#first - 1));
    elements.later.addEventListener("click", () => onChoose(this.#first + PAGE_SIZE));
    this.#turnTo(0);
  }

  /** @param {number} index Of the entry that has happened last, or -1. */
  highlight(index) {
    if (index === this.current) return;

    const { list } = this.elements;
    const hadFocus = list.contains(document.activeElement);

    this.#select(this.current, false);
    this.current = index;
    this.#turnTo(index);

    const item = this.#select(index, true);
    item?.scrollIntoView({ block: "nearest" });
    if (hadFocus) item?.focus({ preventScroll: true });
  }

  /**
   * The list is one stop for the Tab key: the current entry, or before that the first.
   * @param {number} index
   * @param {boolean} isCurrent
   */
  #select(index, isCurrent) {
    const item = this.elements.list.children[Math.max(index, 0) - this.#first];
    if (!(item instanceof HTMLElement)) return null;

    item.tabIndex = isCurrent ? 0 : -1;
    item.ariaCurrent = isCurrent && index >= 0 ? "true" : null;
    return item;
  }

  /** @param {number} index */
  #turnTo(index) {
    const { list, earlier, later } = this.elements;
    if (this.#first >= 0 && Math.max(index, 0) >= this.#first && index < this.#first + PAGE_SIZE) return;

    this.#first = Math.max(0, Math.min(index - PAGE_SIZE / 2, this.entries.length - PAGE_SIZE));
    const page = this.entries.slice(this.#first, this.#first + PAGE_SIZE);
    list.replaceChildren(...page.map((entry, i) => this.#item(entry, this.#first + i)));
    earlier.hidden = this.#first === 0;
    later.hidden = this.#first + PAGE_SIZE >= this.entries.length;
    this.#select(this.current, true);
  }

  /**
   * @param {LogEntry} entry
   * @param {number} index
   */
  #item({ at, event }, index) {
    const item = /** @type {HTMLLIElement} */ (timelineItem(event));
    const time = item.querySelector("time");

    if (time) Object.assign(time, { title: time.textContent, textContent: clockText(at) });
    item.tabIndex = -1;
    item.addEventListener("click", () => this.onChoose(index));
    item.addEventListener("keydown", ({ key }) => key === "Enter" && this.onChoose(index));
    return item;
  }
}
