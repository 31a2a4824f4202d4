// The open egress questions, each with Allow and Deny for a ticket that may answer.
import { hostText } from "./timeline.js";
import { element, setText, timeLeftText } from "./watch-parts.js";

/** @typedef {{host: string, port: number, expires_at: number}} Question */

const list = element("questions");
const template = /** @type {HTMLTemplateElement} */ (element("question"));

export class Questions {
  #act;
  /** @type {Map<string, {card: HTMLElement, question: Question}>} */
  #shown = new Map();

  /** @param {import("./watch-parts.js").Act | null} act Null for a ticket that may not answer. */
  constructor(act) {
    this.#act = act;
  }

  /**
   * Cards that stay are left in place, so that none loses the focus.
   * @param {Question[]} questions
   */
  show(questions) {
    const earlier = this.#shown;

    this.#shown = new Map();
    for (const question of questions) {
      const key = `${question.host}:${question.port}`;

      this.#shown.set(key, { card: earlier.get(key)?.card ?? this.#add(question), question });
    }
    for (const [key, { card }] of earlier) if (!this.#shown.has(key)) card.remove();
    this.tick();
  }

  /**
   * For a ticket that may not ask which questions are open.
   * @param {import("./timeline.js").SessionEvent} event
   */
  infer({ type, process, host, port, expires_at: expiresAt }) {
    if (type === "crashed" && process === "proxy") this.show([]);
    if (type !== "ask" && type !== "answered") return;

    const others = [...this.#shown.values()]
      .map(({ question }) => question)
      .filter((question) => question.host !== host || question.port !== port);
    this.show(type === "ask" ? [...others, { host, port, expires_at: expiresAt }] : others);
  }

  tick() {
    for (const { card, question } of this.#shown.values())
      setText(card.querySelectorAll("[role=timer]")[0], timeLeftText(question.expires_at));
  }

  /** @param {Question} question */
  #add({ host, port }) {
    const card = /** @type {HTMLElement} */ (template.content.children[0].cloneNode(true));
    const name = hostText({ host, port });

    setText(card.querySelectorAll("b")[0], name);
    for (const button of card.querySelectorAll("button")) {
      button.hidden = !this.#act;
      button.ariaLabel = `${button.textContent} ${name}`;
      button.addEventListener("click", ({ detail: clicks }) => {
        // The second half of a double click would answer the question that has moved up.
        if (clicks <= 1) this.#act?.("egress.answer", { host, port, allow: button.value === "allow" });
      });
    }
    return list.appendChild(card);
  }
}
