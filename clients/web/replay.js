// The page that `deskbox replay` writes. The recording is in the document, in elements that are
// never run, and whatever it holds is shown as text.

import { ReplayClock, clockText } from "./replay-clock.js";
import { countUntil, readPatches } from "./replay-film.js";
import { ReplayLog, logEntries, scrubberMarks } from "./replay-log.js";
import { ReplayScreen } from "./replay-screen.js";
import { visibleText } from "./timeline.js";

/**
 * As from `deskbox recordings --json`, with the size of the frames.
 * @typedef {{id: string, kind: string, labels: object, started_at: number, duration_s: number,
 *   state: string, reason?: string, frames_size: number}} About
 */

const JUMP_MS = 5000;
const CLICK_SHOWN_MS = 1200;
const LOADING_POLL_MS = 20;

const NOTES = new Map([
  ["live", ["Still running.", "This replay was made during the session, and ends at that moment."]],
  ["cut", ["Cut off.", "The recording has no proper end, as after a crash. It plays up to the cut."]],
  ["size_limit", ["Size limit reached.", "The recording stopped there, and the session went on."]],
  ["no_space", ["The disk was full.", "The recording stopped there, and the session went on."]],
  ["error", ["Stopped early.", "The recording failed, and the session went on."]],
  ["damaged", ["Damaged.", "Some pictures cannot be read, so parts of the screen may be wrong."]],
]);

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const canvas = /** @type {HTMLCanvasElement} */ (element("screen"));
const scrubber = /** @type {HTMLInputElement} */ (element("scrubber"));
const skip = /** @type {HTMLInputElement} */ (element("skip"));
const speed = /** @type {HTMLSelectElement} */ (element("speed"));

/**
 * Returns how many bytes it has put at the start of target.
 * @param {string} base64
 * @param {Uint8Array & {setFromBase64?: (text: string) => {written: number}}} target
 */
function decodeInto(base64, target) {
  if (target.setFromBase64) return target.setFromBase64(base64).written;

  const text = atob(base64);
  for (let i = 0; i < text.length; i++) target[i] = text.charCodeAt(i);
  return text.length;
}

/**
 * Takes each piece out of the document as it arrives, so that they are not all held twice.
 * @param {number} size
 */
async function takeFrames(size) {
  const bytes = new Uint8Array(size);
  let offset = 0;

  for (;;) {
    // The parser may be in the middle of the last element.
    for (const piece of document.querySelectorAll("script.frames")) {
      if (!piece.nextSibling) break;
      offset += decodeInto(piece.textContent ?? "", bytes.subarray(offset));
      piece.remove();
    }
    if (offset === size) return bytes;
    if (document.readyState !== "loading") throw new Error("some of its frames are missing");

    element("loading").textContent = `Loading the recording… ${Math.floor((offset / size) * 100)}%`;
    await new Promise((resolve) => setTimeout(resolve, LOADING_POLL_MS));
  }
}

/** @param {string} name */
function showNote(name) {
  const [title, text] = NOTES.get(name) ?? NOTES.get("error") ?? [];

  element("note").replaceChildren(Object.assign(document.createElement("b"), { textContent: title }), " ", text);
  element("note").hidden = false;
}

/** @param {About} about */
function introduce({ id, labels, started_at: startedAt, state, reason }) {
  const shortId = id.slice(0, id.lastIndexOf("-") + "-12345678".length);
  const started = new Date(startedAt * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

  document.title = `Replay of ${shortId} · deskbox`;
  Object.assign(element("id"), { textContent: shortId, title: id });
  element("started").textContent = started;
  for (const [name, value] of Object.entries(labels)) {
    const textContent = visibleText(`${name}: ${value}`);

    element("labels").append(Object.assign(document.createElement("span"), { className: "badge", textContent }));
  }
  if (state !== "ended") showNote(reason ?? state);
}

class Player {
  /**
   * @param {import("./replay-film.js").Patch[]} patches
   * @param {import("./replay-log.js").LogEntry[]} entries
   * @param {number} length
   */
  constructor(patches, entries, length) {
    const moments = [...patches.filter((patch) => !patch.isRepeat), ...entries].sort((a, b) => a.at - b.at);
    const elements = { list: element("timeline"), earlier: element("earlier"), later: element("later") };
    const listener = { onResize: () => this.fit(), onDamage: () => showNote("damaged") };

    this.entries = entries;
    this.clicks = entries.filter(
      ({ event }) => Array.isArray(event.point) && !event.error && /click|down|drag/.test(event.method),
    );
    this.clock = new ReplayClock(length, moments, () => this.render());
    this.log = new ReplayLog(elements, entries, (index) => this.choose(index));
    this.screen = patches.length > 0 ? new ReplayScreen(canvas, patches, listener) : null;
  }

  /** @param {number} index Of an entry, which stays the current one among others of its time. */
  choose(index) {
    if (index >= this.entries.length) return;
    this.log.highlight(Math.max(index, -1));
    this.clock.seek(this.entries[index]?.at ?? 0);
  }

  fit() {
    element("stage").style.setProperty("--aspect", String(canvas.width / canvas.height));
    this.renderClick();
  }

  render() {
    const { at, length, isPlaying } = this.clock;

    this.screen?.show(at);
    if (this.entries[this.log.current]?.at !== at) this.log.highlight(countUntil(this.entries, at) - 1);
    this.renderClick();
    scrubber.valueAsNumber = at;
    scrubber.style.setProperty("--played", String(at / length));
    scrubber.setAttribute("aria-valuetext", `${clockText(at)} of ${clockText(length)}`);
    element("now").textContent = clockText(at);
    element("play").setAttribute("aria-label", isPlaying ? "Pause" : "Play");
  }

  renderClick() {
    const mark = element("click");
    const click = this.clicks[countUntil(this.clicks, this.clock.at) - 1];
    const age = click ? (this.clock.at - click.at) / CLICK_SHOWN_MS : 1;

    mark.hidden = age >= 1;
    if (mark.hidden) return;
    mark.style.left = `${((click.event.point[0] + 0.5) / canvas.width) * 100}%`;
    mark.style.top = `${((click.event.point[1] + 0.5) / canvas.height) * 100}%`;
    mark.style.setProperty("--age", String(age));
  }
}

/** @param {number} step */
function changeSpeed(step) {
  speed.selectedIndex = Math.min(Math.max(speed.selectedIndex + step, 0), speed.length - 1);
  speed.dispatchEvent(new Event("change"));
}

/** @param {Player} player */
function listenToKeys(player) {
  const { clock, log } = player;
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = {
    " ": () => clock.toggle(),
    k: () => clock.toggle(),
    ArrowLeft: () => clock.seek(clock.at - JUMP_MS),
    ArrowRight: () => clock.seek(clock.at + JUMP_MS),
    ArrowUp: () => player.choose(log.current - 1),
    ArrowDown: () => player.choose(log.current + 1),
    Home: () => clock.seek(0),
    End: () => clock.seek(clock.length),
    "-": () => changeSpeed(-1),
    "+": () => changeSpeed(1),
    "=": () => changeSpeed(1),
    s: () => skip.click(),
  };

  addEventListener("keydown", (event) => {
    const { key, target } = event;
    const isPress = key === " " && (target === skip || target instanceof HTMLButtonElement);
    const isChoice = target === speed && /^( |Arrow|Home|End)/.test(key);

    if (!actions[key] || isPress || isChoice || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[key]();
  });
}

/** @param {Player} player */
function listenToControls(player) {
  const { clock, log } = player;
  const readSettings = () => Object.assign(clock, { speed: Number(speed.value), skipsIdle: skip.checked });

  element("play").addEventListener("click", () => clock.toggle());
  element("picture").addEventListener("click", () => clock.toggle());
  element("previous").addEventListener("click", () => player.choose(log.current - 1));
  element("next").addEventListener("click", () => player.choose(log.current + 1));
  scrubber.addEventListener("input", () => clock.seek(scrubber.valueAsNumber));
  speed.addEventListener("change", readSettings);
  skip.addEventListener("change", readSettings);
  readSettings();
}

async function start() {
  /** @type {About} */
  const about = JSON.parse(element("about").textContent ?? "");
  const lines = (element("events").textContent ?? "").split("\n").filter(Boolean);
  const startMs = Math.round(about.started_at * 1000);
  const patches = readPatches(await takeFrames(about.frames_size), startMs);
  const length = Math.max(Math.round(about.duration_s * 1000), patches.at(-1)?.at ?? 0, 1);
  const entries = logEntries(lines.map((line) => JSON.parse(line)), startMs, length);
  const player = new Player(patches, entries, length);

  introduce(about);
  scrubber.max = String(length);
  element("length").textContent = `/ ${clockText(length)}`;
  element("marks").append(...scrubberMarks(entries, length));
  element("count").textContent = `${entries.length.toLocaleString()} event${entries.length === 1 ? "" : "s"}`;
  element("empty").hidden = entries.length > 0;
  element("player").classList.toggle("no-screen", !player.screen);
  element("player").hidden = false;
  element("loading").hidden = true;

  listenToControls(player);
  listenToKeys(player);
  player.fit();
  player.render();
}

start().catch((error) => {
  element("loading").textContent = `This replay cannot be played. The file may be incomplete, or too large. (${error})`;
});
