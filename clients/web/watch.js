// Shows one session's screen. The ticket is in the URL's fragment, which a browser never sends.
// Whatever the manager says is shown as text, never as markup.
import RFB from "./novnc/core/rfb.js";

const RETRY_MIN_MS = 250;
const RETRY_MAX_MS = 5000;
const CALL_TIMEOUT_MS = 10000;
const SHORT_ID_DIGITS = 8;

// Of noVNC's nine levels, the one at which JPEG leaves small text sharp.
const PICTURE_QUALITY = 9;

const STATUS = {
  live: "Live",
  reconnecting: "Reconnecting",
  ended: "Ended",
  refused: "No access",
};

const ENDINGS = new Map([
  ["destroyed", "It was removed."],
  ["expired", "Its time ran out."],
  ["crashed", "It crashed."],
  ["shutdown", "Its manager was stopped."],
]);

const fragment = new URLSearchParams(location.hash.slice(1));
const ticket = fragment.get("ticket") ?? "";
const sessionId = location.pathname.split("/").at(-2);
const element = (id) => document.getElementById(id);

// When the session ends, in milliseconds on this computer's clock, or null if that is not known.
let deadline = null;

// A failure that trying again will not mend.
class Stop extends Error {
  constructor(state, title, text) {
    super(text);
    this.state = state;
    this.title = title;
  }
}

function show(state, title = "", text = "") {
  document.body.dataset.state = state;
  element("status").textContent = STATUS[state];
  element("notice-title").textContent = title;
  element("notice-text").textContent = text;
  element("notice").hidden = !title;
}

function showTimeLeft() {
  const left = Math.max(0, Math.round((deadline - Date.now()) / 1000));
  const [hours, minutes] = [Math.floor(left / 3600), Math.floor(left / 60) % 60];
  const text = hours > 0 ? `${hours} h ${minutes} min` : minutes > 0 ? `${minutes} min` : `${left} s`;

  element("time-left").textContent = deadline === null ? "" : `${text} left`;
}

function refusal(text) {
  return new Stop("refused", "This link does not work", `${text} Get a new one with “deskbox watch”.`);
}

function errorFrom({ message, data }) {
  if (data?.kind === "session_ended" || data?.kind === "not_found")
    return new Stop("ended", "This session has ended", ENDINGS.get(data.reason) ?? message);
  return data?.kind === "forbidden" ? refusal(message) : new Error(message);
}

// By POST, since a browser does not tell a page why a WebSocket was refused.
async function call(method) {
  if (!/^[!-~]+$/.test(ticket)) throw refusal("It has no ticket.");

  const response = await fetch("rpc", {
    method: "POST",
    headers: { Authorization: `Bearer ${ticket}`, "Content-Type": "application/json" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: {} }),
    signal: AbortSignal.timeout(CALL_TIMEOUT_MS),
  });
  if (response.status === 401) throw refusal("Its ticket is wrong or has expired, or its session is gone.");
  if (response.status === 403) throw refusal("The manager does not answer at this address.");

  const { result, error } = await response.json();
  if (error) throw errorFrom(error);
  return result;
}

async function describeSession() {
  const session = await call("session.get");

  if (session.kind === "shell")
    throw new Stop("refused", "There is nothing to watch", "A shell session has no screen.");
  deadline = session.expires_at * 1000;
  showTimeLeft();
}

// Resolves when the connection has closed, to whether it ever showed the screen.
function viewScreen() {
  const url = new URL("vnc", location.href);
  url.protocol = location.protocol === "https:" ? "wss:" : "ws:";
  url.searchParams.set("ticket", ticket);

  const viewer = new RFB(element("screen"), url.href);
  viewer.viewOnly = true;
  viewer.scaleViewport = true;
  viewer.background = "transparent";
  viewer.qualityLevel = PICTURE_QUALITY;

  return new Promise((resolve) => {
    let connected = false;

    viewer.addEventListener("connect", () => {
      connected = true;
      show("live");
    });
    viewer.addEventListener("disconnect", () => resolve(connected));
  });
}

async function watch() {
  let delay = RETRY_MIN_MS;

  for (;;) {
    try {
      await describeSession();
      if (await viewScreen()) delay = RETRY_MIN_MS;
      show("reconnecting");
    } catch (error) {
      if (error instanceof Stop) {
        deadline = null;
        showTimeLeft();
        show(error.state, error.title, error.message);
        return;
      }
      show("reconnecting", "The manager does not answer", "This page keeps trying.");
    }
    await new Promise((resolve) => setTimeout(resolve, delay));
    delay = Math.min(2 * delay, RETRY_MAX_MS);
  }
}

const shortId = sessionId.split("-").at(-1).slice(0, SHORT_ID_DIGITS);
document.title = `${shortId} · deskbox`;
document.body.classList.toggle("bare", fragment.get("bare") === "1");
element("session").textContent = shortId;
element("session").title = sessionId;

// A link that differs only in its ticket does not load the page again by itself.
addEventListener("hashchange", () => location.reload());
setInterval(showTimeLeft, 1000);
watch();
