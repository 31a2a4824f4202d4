// The watch page: one session's screen and timeline. This file keeps the link to the manager.
// The ticket is in the URL's fragment, which a browser never sends.
// Whatever the manager says is shown as text, never as markup.
import { Connection, RpcError, post } from "./rpc.js";
import { endingText, visibleText } from "./timeline.js";
import { ControlStrip } from "./watch-control.js";
import { Feed } from "./watch-feed.js";
import { complain, element, pauseBeforeRetry, setText, timeLeftText } from "./watch-parts.js";
import { Questions } from "./watch-questions.js";
import { Screen } from "./watch-screen.js";

// How often the page asks for what raises no event, which also shows whether the link is alive.
const REFRESH_MS = 5000;
const SHORT_ID_DIGITS = 8;
const ENDING_SOON_S = 300;

const STATES = {
  connecting: { text: "Connecting", tone: "waiting" },
  live: { text: "Live", tone: "live" },
  paused: { text: "Paused", tone: "waiting" },
  reconnecting: { text: "Reconnecting", tone: "waiting" },
  ended: { text: "Ended", tone: "muted" },
  refused: { text: "No access", tone: "failed" },
};

const MARKED_METHODS = new Set(["mouse.click", "mouse.down", "mouse.drag", "browser.click"]);
const REFRESHING_EVENTS = new Set(["control", "ask", "answered", "paused", "resumed"]);

const fragment = new URLSearchParams(location.hash.slice(1));
const ticket = fragment.get("ticket") ?? "";
// This only chooses what to show. The manager decides what a ticket may do.
const role = ticket.split(".").at(-4);
const sessionId = location.pathname.split("/").at(-2) ?? "";
const shortId = sessionId.slice(sessionId.lastIndexOf("-") + 1).slice(0, SHORT_ID_DIGITS);

const screen = new Screen();
const strip = new ControlStrip(screen, act);
const questions = new Questions(role === "control" ? act : null);
const feed = new Feed();

/** @type {Connection | null} */
let link = null;
/** @type {number | null} When the session ends, in seconds since the epoch. */
let deadline = null;
let hasScreen = true;
let isPaused = false;
let isOver = false;
const refreshes = { begun: 0, shown: 0 };
/** Events up to this one had happened before the link was made. */
let historySeq = Infinity;

/** @param {keyof typeof STATES} state */
function show(state, title = "", text = "") {
  if (isOver) return;
  document.body.dataset.state = state;
  element("status").dataset.tone = STATES[state].tone;
  setText(element("status"), STATES[state].text);
  setText(element("notice-title"), title);
  setText(element("notice-text"), text);
  element("notice").hidden = !title;
}

/** For as long as there is a link. */
function showState() {
  if (isPaused) show("paused", "This session is paused", "It goes on with “deskbox resume”.");
  else show(screen.isLive || !hasScreen ? "live" : "reconnecting");
}

/** @param {boolean} needsPerson */
function showTitle(needsPerson) {
  document.title = `${needsPerson ? "Needs you · " : ""}${shortId} · deskbox`;
}

function tick() {
  const isSoon = deadline !== null && deadline - Date.now() / 1000 < ENDING_SOON_S;

  setText(element("time-left"), deadline === null ? "" : timeLeftText(deadline));
  element("time-left").dataset.tone = isSoon ? "waiting" : "";
  questions.tick();
}

/** @type {(state: "ended" | "refused", title: string, text: string) => void} */
function finish(state, title, text) {
  show(state, title, text);
  isOver = true;
  deadline = null;
  link?.close();
  strip.show(null);
  showTitle(false);
  tick();
}

/** @param {string} text */
const end = (text) => finish("ended", "This session has ended", text);

/** @param {string} text */
const refuse = (text) =>
  finish("refused", "This link does not work", `${text} Get a new one with “deskbox watch”.`);

/** @param {unknown} error Why the link could not be made or kept. */
function explain(error) {
  if (!(error instanceof RpcError)) throw error;
  if (error.kind === "session_ended" || error.kind === "not_found") end(endingText(error.reason) || error.message);
  else if (error.kind === "unauthorized") refuse("Its ticket is wrong or has expired, or its session is gone.");
  else if (error.kind === "forbidden" || error.kind === "foreign") refuse(error.message);
  else show("reconnecting", "The manager does not answer", "This page keeps trying.");
}

/** @param {{kind: string, state: string, width: number, height: number, expires_at: number | null}} session */
function showSession({ kind, state, width, height, expires_at: expiresAt }) {
  hasScreen = kind !== "shell";
  isPaused = state === "paused";
  deadline = expiresAt;
  document.body.classList.toggle("shell", !hasScreen);
  if (hasScreen) element("view").style.setProperty("--screen-shape", `${width} / ${height}`);
  tick();
}

/** @param {Record<string, string>} labels */
function showLabels(labels) {
  element("labels").replaceChildren();
  for (const [name, value] of Object.entries(labels)) {
    element("labels").append(visibleText(name), " ");
    setText(element("labels").appendChild(document.createElement("bdi")), value);
  }
}

/** Whatever fails here is left as it was, until the next time. */
async function refresh() {
  const methods = ["session.get", "control.get", ...(role === "view" ? [] : ["egress.get"])];
  const number = ++refreshes.begun;
  const [session, control, egress] = await Promise.all(methods.map((method) => link?.call(method).catch(() => null)));

  if (isOver || number < refreshes.shown) return;
  refreshes.shown = number;
  if (session) showSession(session);
  if (session && isPaused !== (document.body.dataset.state === "paused")) showState();
  if (control && hasScreen) strip.show(control);
  if (egress) questions.show(egress.questions);
  showTitle(role === "control" && ((control?.request && !control.held) || egress?.questions.length > 0));
}

/** @type {import("./watch-parts.js").Act} */
async function act(method, params) {
  await link?.call(method, params).catch((error) => complain(error.message));
  await refresh();
}

/** @type {(method: string, event: import("./timeline.js").SessionEvent) => void} */
function onNotification(method, event) {
  if (method !== "event") return;
  feed.add(event);
  if (role === "view") questions.infer(event);
  if (event.type === "ended") end(endingText(event.reason));
  if (feed.seq <= historySeq) return;
  if (REFRESHING_EVENTS.has(event.type)) refresh();
  if (MARKED_METHODS.has(event.method) && event.point && !event.error) screen.mark(event.point);
}

/** Follows the session for as long as one link lasts. */
async function follow() {
  // By POST, since a browser does not tell a page why a WebSocket was refused.
  const session = await post("rpc", ticket, "session.get");
  const viewing = new AbortController();
  const timer = setInterval(refresh, REFRESH_MS);

  showSession(session);
  showLabels(session.labels);
  historySeq = Infinity;
  link = new Connection("rpc", ticket, onNotification);
  try {
    historySeq = (await link.call("events.subscribe", { after: feed.seq })).seq;
    await refresh();
    if (hasScreen) screen.show(ticket, viewing.signal);
    else showState();
    await link.closed;
    show("reconnecting");
  } finally {
    link.close();
    clearInterval(timer);
    viewing.abort();
  }
}

async function watch() {
  if (!ticket) refuse("It has no ticket.");
  for (let failures = 0; !isOver; failures++) {
    await follow().then(() => (failures = 0), explain);
    await pauseBeforeRetry(failures);
  }
}

document.body.classList.toggle("bare", fragment.get("bare") === "1");
setText(element("session"), shortId);
element("session").title = sessionId;
showTitle(false);

screen.addEventListener("change", showState);
// A link that differs only in its ticket does not load the page again by itself.
addEventListener("hashchange", () => location.reload());
setInterval(tick, 1000);
watch();
