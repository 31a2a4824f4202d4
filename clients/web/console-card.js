// One session's card.

import { find, part, setText } from "./console-dom.js";
import { visibleText } from "./timeline.js";

const NEARLY_FULL = 0.8;
const FULL = 0.95;
const ENDING_SOON_S = 300;

/**
 * @typedef {Record<string, number | null>} Resources
 * @typedef {object} Session As from session.list.
 * @property {string} id
 * @property {string} kind
 * @property {"running" | "paused"} state
 * @property {Record<string, string>} labels
 * @property {number | null} expires_at
 * @property {Resources | null} limits
 * @property {Resources | null} usage
 * @property {string} [control_url]
 */

const number = new Intl.NumberFormat("en", { maximumFractionDigits: 1, useGrouping: false });

/** @param {number} mib */
export const sizeText = (mib) =>
  mib < 1024 ? `${Math.round(mib)} MiB` : `${number.format(mib / 1024)} GiB`;

/** @param {number} seconds */
function timeLeftText(seconds) {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);

  if (hours >= 48) return `${Math.floor(hours / 24)} days left`;
  if (hours > 0) return `${hours} h ${minutes % 60} min left`;
  return minutes > 0 ? `${minutes} min left` : `${Math.max(0, Math.floor(seconds))} s left`;
}

/** @param {string} text */
const oneLine = (text) => visibleText(text).replaceAll("\n", "\\n").replaceAll("\t", "\\t");

/** @param {[string, string]} label */
function labelItem(label) {
  const item = document.createElement("li");
  const [name, value] = label.map((text) =>
    Object.assign(document.createElement("bdi"), { textContent: oneLine(text) }),
  );

  item.append(name, " ", value);
  item.title = label.map(oneLine).join("=");
  return item;
}

/**
 * @param {HTMLElement} meter
 * @param {Session} session
 */
function showUsage(meter, { usage, limits }) {
  const resource = meter.dataset.resource ?? "";
  const used = usage?.[resource] ?? null;
  const limit = limits?.[resource] ?? null;
  const format = resource.endsWith("_mb") ? sizeText : String;
  const share = used && limit ? used / limit : 0;
  const text = (used === null ? "–" : format(used)) + (limit === null ? "" : ` / ${format(limit)}`);

  setText(part("dd", meter), text);
  meter.title = limits && limit === null ? "This machine does not enforce this limit." : "";
  meter.dataset.tone = share >= FULL ? "failed" : share >= NEARLY_FULL ? "waiting" : "accent";
  meter.style.setProperty("--used", `${Math.ceil(share * 100)}%`);
}

export class Card {
  element = part(".card", document.importNode(find("#card", HTMLTemplateElement).content, true));
  #words;

  /**
   * @param {Session} session
   * @param {(card: Card) => void} onDestroy
   */
  constructor(session, onDestroy) {
    const { name, ...labels } = session.labels;

    this.session = session;
    this.title = oneLine(name?.trim() || session.id.replace(/(-[^-]{8})[^-]*$/, "$1"));
    this.#words = [session.id, session.kind, ...Object.entries(session.labels).map((l) => l.join("="))]
      .join("\n")
      .toLowerCase();

    this.element.dataset.kind = this.#part(".kind").textContent = session.kind;
    this.#part("h3").textContent = this.#part("h3").title = this.title;
    this.#part(".id").textContent = session.id;
    this.#part(".labels").append(...Object.entries(labels).map(labelItem));
    this.#part(".destroy").ariaLabel = `Destroy ${this.title}`;
    this.#part(".destroy").onclick = () => onDestroy(this);
    this.#link();
    if (!this.hasScreen) this.showBlank("No screen");
  }

  get hasScreen() {
    return this.session.kind !== "shell";
  }

  get isPaused() {
    return this.session.state === "paused";
  }

  /** @param {string} selector */
  #part(selector) {
    return part(selector, this.element);
  }

  /** Only the ticket is taken from control_url, which lacks the prefix of a proxy in between. */
  #link() {
    const { id, control_url: url } = this.session;

    this.#part(".open").hidden = !url;
    this.#part(".open").ariaLabel = `Open ${this.title}`;
    if (!url) return;
    for (const link of this.element.querySelectorAll("a"))
      link.href = `v1/sessions/${encodeURIComponent(id)}/watch${new URL(url).hash}`;
  }

  /** @param {Session} session */
  update(session) {
    this.session = session;
    this.element.dataset.state = session.state;
    this.#part(".paused").hidden = !this.isPaused;
    if (this.isPaused && this.hasScreen) setText(this.#part(".blank span"), "No picture while paused");
    for (const meter of this.#part(".usage").querySelectorAll("div")) showUsage(meter, session);
    this.showTimeLeft();
  }

  showTimeLeft() {
    const { expires_at: end } = this.session;
    const seconds = (end ?? 0) - Date.now() / 1000;

    setText(this.#part(".time-left span"), end === null ? "Not answering" : timeLeftText(seconds));
    this.#part(".time-left").dataset.tone = seconds < ENDING_SOON_S ? "waiting" : "muted";
  }

  /** @param {string[]} words In lower case. */
  matches(words) {
    return words.every((word) => this.#words.includes(word));
  }

  /** @param {string} url */
  showPicture(url) {
    const image = find("img", HTMLImageElement, this.element);

    if (image.src !== url) image.src = url;
    image.hidden = false;
  }

  /** @param {string} reason */
  showBlank(reason) {
    this.#part("img").hidden = true;
    setText(this.#part(".blank span"), reason);
  }
}
