// The form for a new session, and the question before one is destroyed.

import { find, part } from "./console-dom.js";
import { call } from "./console-pass.js";
import { visibleText } from "./timeline.js";

const WORK_TIMEOUT_MS = 120000;

/** A modal form. It stays open, with all that was typed, until its work has succeeded. */
class Dialog {
  #dialog;
  #submit;
  #problem;
  #busyText;
  #isBusy = false;

  /**
   * @param {string} selector
   * @param {string} busyText
   */
  constructor(selector, busyText) {
    this.#dialog = find(selector, HTMLDialogElement);
    this.#submit = part("[type=submit]", this.#dialog);
    this.#problem = part(".banner", this.#dialog);
    this.#busyText = busyText;
    this.form = find("form", HTMLFormElement, this.#dialog);
    part("[type=button]", this.#dialog).onclick = () => this.#dialog.close();
    this.#dialog.oncancel = (event) => {
      if (this.#isBusy) event.preventDefault();
    };
  }

  /**
   * @template T
   * @param {() => Promise<T>} work
   * @param {(result: T) => void} onDone
   */
  open(work, onDone) {
    this.#problem.hidden = true;
    this.form.onsubmit = (event) => {
      event.preventDefault();
      if (!this.#isBusy) this.#run(work, onDone);
    };
    this.#dialog.showModal();
  }

  /**
   * @template T
   * @param {() => Promise<T>} work
   * @param {(result: T) => void} onDone
   */
  async #run(work, onDone) {
    const idleText = this.#submit.textContent ?? "";

    this.#problem.hidden = true;
    this.#setBusy(true, this.#busyText);
    try {
      const result = await work();

      this.#dialog.close();
      this.form.reset();
      onDone(result);
    } catch (error) {
      this.#problem.textContent = visibleText(error instanceof Error ? error.message : error);
      this.#problem.hidden = false;
    } finally {
      this.#setBusy(false, idleText);
    }
  }

  /**
   * Work that has been sent cannot be cancelled. A disabled submit button would lose the focus.
   * @param {boolean} isBusy
   * @param {string} text
   */
  #setBusy(isBusy, text) {
    this.#isBusy = isBusy;
    this.#submit.textContent = text;
    this.#submit.ariaDisabled = String(isBusy);
    find("[type=button]", HTMLButtonElement, this.#dialog).disabled = isBusy;
  }
}

const creating = new Dialog("#create", "Starting…");
const destroying = new Dialog("#destroy", "Destroying…");

/** @param {string} name */
const field = (name) => String(new FormData(creating.form).get(name)).trim();

/** @param {string} line */
function parseLabel(line) {
  const equals = line.indexOf("=");

  if (equals < 1) throw new Error(`A label is key=value, unlike "${line.slice(0, 60)}".`);
  return [line.slice(0, equals).trim(), line.slice(equals + 1).trim()];
}

function creationParams() {
  const lines = field("labels").split("\n").map((line) => line.trim());

  return {
    kind: field("kind"),
    url: (field("kind") !== "shell" && field("url")) || undefined,
    allow: field("allow").split(/[\s,]+/).filter(Boolean),
    labels: Object.fromEntries(lines.filter(Boolean).map(parseLabel)),
  };
}

/** The host of a web address that may lack its scheme, or "". */
function typedHost() {
  const text = field("url");
  const url = /^[a-z][a-z0-9+.-]*:(?!\d)/i.test(text) ? text : `https://${text}`;

  return /^https?:/i.test(url) && URL.canParse(url) ? new URL(url).host : "";
}

// A page that is not allowed would only show a refusal. A list that the person has edited is kept.
let suggestedHost = "";
part("[name=url]").oninput = () => {
  const allow = find("[name=allow]", HTMLInputElement);

  if (allow.value === "" || allow.value === suggestedHost) allow.value = suggestedHost = typedHost();
};

/** @param {(session: import("./console-card.js").Session) => void} onCreated */
export function askToCreate(onCreated) {
  creating.open(async () => call("session.create", creationParams(), WORK_TIMEOUT_MS), onCreated);
}

/**
 * @param {import("./console-card.js").Card} card
 * @param {() => void} onDestroyed
 */
export function askToDestroy({ title, session }, onDestroyed) {
  part("#destroy-name").textContent = title;
  part("#destroy-id").textContent = session.id;
  destroying.open(() => call("session.destroy", { session: session.id }, WORK_TIMEOUT_MS), onDestroyed);
}
