// Says in words what an event of docs/events.md means. Whatever an event holds is shown as text,
// never as markup. This file imports nothing, so that a replay can hold a copy of it.

/** @typedef {{type: string, time: number, seq?: number, [field: string]: any}} SessionEvent */

/**
 * @typedef {object} Entry
 * @property {keyof typeof ICONS} icon
 * @property {string} title
 * @property {"muted" | "accent" | "live" | "waiting" | "failed"} [tone]
 * @property {string} [note] Beside the title.
 * @property {string} [detail] Below it.
 * @property {string} [code] Below it, in a box.
 */

const ICONS = {
  pointer: "M5 3l15 8.5-6.7 1.8L10.5 20z",
  scroll: "M12 3v18M7 8l5-5 5 5M7 16l5 5 5-5",
  keyboard: "M2 6h20v13H2zM7 10.5h.01M12 10.5h.01M17 10.5h.01M8 15h8",
  clipboard: "M8 5H5v17h14V5h-3M8 2h8v5H8z",
  window: "M3 4h18v16H3zM3 9h18",
  globe: "M12 2a10 10 0 100 20 10 10 0 000-20M2 12h20M12 2c-6 6-6 14 0 20M12 2c6 6 6 14 0 20",
  terminal: "M4 6l6 6-6 6M13 19h7",
  barred: "M12 2a10 10 0 100 20 10 10 0 000-20M5 5l14 14",
  question: "M7 8a5 5 0 117.5 4.3C13 13.2 12 14 12 16M12 21h.01",
  person: "M12 3a4.5 4.5 0 100 9 4.5 4.5 0 000-9M4 21c1-7 15-7 16 0",
  message: "M3 4h18v13H9l-6 4z",
  download: "M12 3v12M6.5 10l5.5 5.5 5.5-5.5M4 21h16",
  warning: "M12 3L2 21h20zM12 10v4M12 17.5h.01",
  again: "M20 12a8 8 0 11-2.5-5.8L20 8.5M20 3v5.5h-5.5",
  check: "M4 13l5 5L20 6",
  pause: "M8 5v14M16 5v14",
  play: "M7 4l13 8-13 8z",
  stop: "M5 5h14v14H5z",
};

/** @type {Map<string, [keyof typeof ICONS, string]>} */
const ACTIONS = new Map([
  ["mouse.move", ["pointer", "Move"]],
  ["mouse.click", ["pointer", "Click"]],
  ["mouse.down", ["pointer", "Button down"]],
  ["mouse.up", ["pointer", "Button up"]],
  ["mouse.drag", ["pointer", "Drag"]],
  ["mouse.scroll", ["scroll", "Scroll"]],
  ["keyboard.type", ["keyboard", "Type"]],
  ["keyboard.press", ["keyboard", "Press"]],
  ["keyboard.down", ["keyboard", "Key down"]],
  ["keyboard.up", ["keyboard", "Key up"]],
  ["clipboard.set", ["clipboard", "Set the clipboard"]],
  ["screen.resize", ["window", "Resize the screen"]],
  ["window.focus", ["window", "Focus a window"]],
  ["window.close", ["window", "Close a window"]],
  ["browser.navigate", ["globe", "Navigate"]],
  ["browser.open", ["globe", "Open a tab"]],
  ["browser.switch", ["window", "Switch tabs"]],
  ["browser.close", ["window", "Close a tab"]],
  ["browser.click", ["pointer", "Click"]],
  ["browser.hover", ["pointer", "Hover"]],
  ["browser.scroll_to", ["scroll", "Scroll to"]],
  ["browser.fill", ["keyboard", "Fill"]],
  ["browser.upload", ["clipboard", "Upload"]],
  ["browser.eval", ["terminal", "Run a script"]],
  ["browser.dialog", ["message", "Answer a dialog"]],
  ["browser.restart", ["again", "Restart the browser"]],
]);

const ENDINGS = new Map([
  ["destroyed", "It was removed."],
  ["expired", "Its time ran out."],
  ["idle", "It was idle for too long."],
  ["crashed", "It crashed."],
  ["shutdown", "Its manager was stopped."],
  ["terminated", "It was stopped."],
]);

/** @type {Map<string, [string, string]>} */
const LIMITS = new Map([
  ["memory_mb", ["Out of memory", " MiB"]],
  ["disk_mb", ["The disk is full", " MiB"]],
  ["cpus", ["At the CPU limit", ""]],
  ["pids", ["At the process limit", ""]],
]);

const RECORDING_ENDINGS = new Map([
  ["size_limit", "It reached its size limit."],
  ["no_space", "The disk is full."],
]);

// Controls other than tab and line feed, and what changes the direction of text or hides in it.
const UNSEEN = /(?![\t\n])[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}\u200b\ufeff]/gu;

/**
 * Spells out the characters that would hide or reorder text, such as \x1b and \u202e.
 * @param {unknown} text
 */
export function visibleText(text) {
  return String(text).replace(UNSEEN, (character) => {
    const hex = character.charCodeAt(0).toString(16);

    return hex.length > 2 ? `\\u${hex.padStart(4, "0")}` : `\\x${hex.padStart(2, "0")}`;
  });
}

/**
 * Why a session has ended, as a sentence.
 * @param {string} reason
 */
export const endingText = (reason) => ENDINGS.get(reason) ?? "";

/**
 * With its port, unless that is one of the web's.
 * @param {{[field: string]: any}} place
 */
export const hostText = ({ host, port }) => (port === 80 || port === 443 ? host : `${host}:${port}`);

/** @param {unknown[]} parts Those that are empty are left out. */
const joined = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {unknown} name */
const spaced = (name) => String(name).replaceAll("_", " ");

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} ms */
function durationText(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 120000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms / 60000)} min`;
}

/** @type {(event: SessionEvent) => Entry} */
function describeAction({ method, point, from, button, count, dx, dy, length, error, ...event }) {
  const [icon, title] = ACTIONS.get(method) ?? ["pointer", method];
  const place = [from, point].filter(Array.isArray).map((xy) => xy.join(", "));
  const note = joined(
    ["back", "forward", "reload", "stop"].find((way) => event[way]),
    event.width && `${event.width}x${event.height}`,
    event.modifiers,
    button !== "left" && button,
    count > 1 && `${count} times`,
    dy && `${dy > 0 ? "down" : "up"} ${Math.abs(dy)}`,
    dx && `${dx > 0 ? "right" : "left"} ${Math.abs(dx)}`,
    event.keys,
    event.ref,
    length >= 0 && counted(length, "character"),
    place.join(" → "),
  );
  const failure = error === "human_in_control" ? "Refused: a person has control" : `Failed: ${spaced(error)}`;

  return { icon, title, note, tone: error ? "failed" : "accent", detail: joined(event.url, error && failure) };
}

/** @type {(event: SessionEvent) => Entry} */
function describeCommand({ state, command, exit_code: code, timed_out: timedOut, duration_ms: ms, error, ...event }) {
  if (state === "started") return { icon: "terminal", title: "Command", note: "started", code: command };

  const ending = timedOut ? "timed out" : event.out_of_memory ? "out of memory" : code && `exit ${code}`;
  return {
    icon: "terminal",
    title: "Command",
    note: joined(error && spaced(error), ending, ms >= 0 && durationText(ms)),
    tone: error || timedOut || code ? "failed" : code === 0 ? "live" : "muted",
    code: command,
  };
}

/** @type {(event: SessionEvent) => Entry} */
function describeLimit({ limit, value, killed }) {
  const [title, unit] = LIMITS.get(limit) ?? [`At the limit ${limit}`, ""];

  return {
    icon: "warning",
    title,
    tone: limit === "cpus" ? "waiting" : "failed",
    note: joined(`${value}${unit}`, killed && `${killed} killed`),
  };
}

/** @type {(event: SessionEvent) => Entry | null} */
function describeControl({ state, reason, message }) {
  switch (state) {
    case "requested":
      return { icon: "message", title: "The agent asked for help", tone: "waiting", detail: message };
    case "withdrawn":
      return { icon: "message", title: "The agent stopped waiting" };
    case "taken":
      return { icon: "person", title: "A person took control", tone: "waiting" };
    case "released":
      return {
        icon: "person",
        title: "Back to the agent",
        tone: "live",
        detail: reason === "absent" ? "The person had left." : "",
      };
    default:
      return null;
  }
}

/** @type {Map<string, (event: SessionEvent) => Entry | null>} */
const DESCRIBERS = new Map([
  ["action", describeAction],
  ["exec", describeCommand],
  ["control", describeControl],
  ["limit", describeLimit],
  [
    "blocked",
    (event) => ({
      icon: "barred",
      title: "Blocked",
      tone: "failed",
      note: joined(hostText(event), event.skipped && `${event.skipped} more`),
    }),
  ],
  ["ask", (event) => ({ icon: "question", title: "Asked to reach", tone: "waiting", note: hostText(event) })],
  [
    "answered",
    (event) =>
      // The other verdicts raise `blocked` as well.
      event.verdict === "allowed" ? { icon: "check", title: "Allowed", tone: "live", note: hostText(event) } : null,
  ],
  [
    "download",
    ({ name, state, error }) => ({
      icon: "download",
      title: "Download",
      tone: error ? "failed" : state === "completed" ? "live" : "muted",
      note: spaced(state),
      detail: joined(name, error),
    }),
  ],
  ["dialog", ({ kind, message }) => ({ icon: "message", title: "Dialog", note: kind, detail: message })],
  ["crashed", (event) => ({ icon: "warning", title: "Crashed", tone: "failed", note: spaced(event.process) })],
  ["restarted", (event) => ({ icon: "again", title: "Restarted", note: spaced(event.process) })],
  [
    "recording",
    ({ reason }) => ({
      icon: "warning",
      title: "Recording stopped",
      tone: "failed",
      detail: RECORDING_ENDINGS.get(reason),
    }),
  ],
  ["paused", () => ({ icon: "pause", title: "Paused", tone: "waiting" })],
  [
    "resumed",
    (event) => ({ icon: "play", title: "Resumed", tone: "live", note: `after ${durationText(event.duration_ms)}` }),
  ],
  ["ended", ({ reason }) => ({ icon: "stop", title: "Session ended", detail: endingText(reason) })],
]);

/** @type {(tag: string, className: string, text: unknown) => HTMLElement} */
function textElement(tag, className, text) {
  const element = document.createElement(tag);

  if (className) element.className = className;
  element.textContent = visibleText(text);
  return element;
}

/** @param {keyof typeof ICONS} name */
function iconElement(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");

  svg.setAttribute("class", "icon");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", ICONS[name]);
  return svg;
}

/**
 * An item for an <ol class="timeline">, or null for an event that is not shown.
 * @param {SessionEvent} event
 * @returns {HTMLLIElement | null}
 */
export function timelineItem(event) {
  const entry = DESCRIBERS.get(event.type)?.(event);
  if (!entry) return null;

  const item = document.createElement("li");
  const title = textElement("p", "title", "");
  const clock = new Date(event.time * 1000).toTimeString().slice(0, "00:00:00".length);
  const ellipsis = event.cut ? "…" : "";

  item.dataset.type = event.type;
  item.dataset.tone = entry.tone ?? "muted";
  title.append(textElement("b", "", entry.title), " ", textElement("span", "", entry.note ?? ""));
  item.append(iconElement(entry.icon), title, textElement("time", "", clock));
  if (entry.detail) item.append(textElement("p", "detail", entry.detail + ellipsis));
  if (entry.code) item.append(textElement("code", "detail", entry.code + ellipsis));
  return item;
}
