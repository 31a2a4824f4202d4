// The page of all sessions. It asks the manager for the list again and again, while it is looked at.

import { Card, sizeText } from "./console-card.js";
import { askToCreate, askToDestroy } from "./console-dialogs.js";
import { find, part, setText } from "./console-dom.js";
import { call, dropCredential, findCredential, heldCredential, tradeCode } from "./console-pass.js";
import { Thumbnails } from "./console-thumbnails.js";
import { RpcError } from "./rpc.js";

// A list asks every session's keeper, so a long one is asked for less often.
const LIST_EVERY_MS = 1500;
const LIST_MS_PER_SESSION = 20;

const SIGNED_OUT = {
  code: [
    "This link no longer works",
    "It has been used, has expired or is wrong. A link works once, within a minute. For a new one, run",
  ],
  pass: ["You have been signed out", "The sign-in has expired, or the manager's token has changed. To sign in, run"],
  none: ["Sign in from a terminal", "To open this page signed in, run this where you use deskbox:"],
};

/** @typedef {import("./console-card.js").Session} Session */

/** @type {Map<string, Card>} */
const cards = new Map();
const filter = find("#filter", HTMLInputElement);
const thumbnails = new Thumbnails(() => isLive && !document.hidden);
let isLive = false;

/** Counts what this page has done, since a list that was asked for before any of it is stale. */
let changeCount = 0;

/**
 * @param {string} text
 * @param {string} tone
 * @param {string} problem
 */
function showStatus(text, tone, problem = "") {
  isLive = tone === "live";
  setText(part("#status"), text);
  part("#status").dataset.tone = tone;
  setText(part("#away"), problem);
  part("#away").hidden = !problem;
}

function showSummary() {
  const words = filter.value.toLowerCase().split(/\s+/);
  let shown = 0;
  let memory = 0;

  for (const card of cards.values()) {
    card.element.hidden = !card.matches(words);
    if (card.element.hidden) continue;
    shown++;
    memory += card.session.usage?.memory_mb ?? 0;
  }

  const paused = [...cards.values()].filter((card) => card.isPaused).length;
  const states = `${cards.size - paused || "None"} running${paused ? ` · ${paused} paused` : ""}`;
  const count = shown < cards.size ? `${shown} of ${cards.size}` : states;
  setText(part("#summary"), count + (memory ? ` · ${sizeText(memory)} in use` : ""));
  filter.hidden = cards.size === 0;
  part("#empty").hidden = cards.size > 0;
  part("#no-match").hidden = cards.size === 0 || shown > 0;
}

/**
 * New cards go last, so that none moves under the pointer.
 * @param {Session} session
 */
function showSession(session) {
  let card = cards.get(session.id);

  if (!card) {
    card = new Card(session, destroy);
    cards.set(session.id, card);
    part("#cards").append(card.element);
    thumbnails.add(card);
  }
  card.update(session);
  return card;
}

/** @param {Card} card */
function removeCard(card) {
  if (card.element.contains(document.activeElement)) part("#heading").focus({ preventScroll: true });
  cards.delete(card.session.id);
  thumbnails.remove(card);
  card.element.remove();
}

/** @param {Session[]} sessions */
function showSessions(sessions) {
  const ids = new Set(sessions.map(({ id }) => id));

  for (const [id, card] of cards) if (!ids.has(id)) removeCard(card);
  sessions.forEach(showSession);
  showSummary();
  showStatus("Live", "live");
  part("#overview").hidden = part("#sign-out").hidden = false;
}

/** @param {string} news For screen readers. */
function noteChange(news) {
  changeCount++;
  part("#news").textContent = news;
  showSummary();
}

function create() {
  askToCreate((session) => {
    const card = showSession(session);

    filter.value = "";
    noteChange(`${card.title} has started.`);
    card.element.focus();
  });
}

/** @param {Card} card */
function destroy(card) {
  askToDestroy(card, () => {
    removeCard(card);
    noteChange(`${card.title} has been destroyed.`);
  });
}

/** @param {keyof SIGNED_OUT} cause */
function signOut(cause) {
  changeCount++;
  dropCredential();
  cards.forEach(removeCard);
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();

  showStatus("Signed out", "muted");
  [part("#signed-out-title").textContent, part("#signed-out-text").textContent] = SIGNED_OUT[cause];
  part("#overview").hidden = part("#sign-out").hidden = true;
  part("#signed-out").hidden = false;
}

async function refresh() {
  const changesBefore = changeCount;

  try {
    await tradeCode();
    const { sessions, node } = await call("session.list");
    setText(part("#heading"), node ? `Sessions on ${node}` : "Sessions");
    if (changeCount === changesBefore) showSessions(sessions);
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;

    const held = heldCredential();
    if (!held) return;
    if (error.kind === "unauthorized") signOut(held);
    else showStatus("Reconnecting", "waiting", `${error.message} This page keeps trying.`);
  }
}

/** Until the next list is due. A hidden tab waits until it is shown, however long that takes. */
function pause() {
  return new Promise((resolve) => {
    const wake = () => document.hidden || resolve(null);

    document.onvisibilitychange = wake;
    setTimeout(wake, Math.max(LIST_EVERY_MS, cards.size * LIST_MS_PER_SESSION));
  });
}

filter.oninput = showSummary;
part("#new").onclick = create;
part("#sign-out").onclick = () => signOut("none");
setInterval(() => document.hidden || cards.forEach((card) => card.showTimeLeft()), 1000);

// A new link that is pasted into this tab differs only in its fragment, and so loads nothing.
window.onhashchange = () => location.reload();

findCredential();
if (!heldCredential()) signOut("none");
while (heldCredential()) {
  await refresh();
  await pause();
}
