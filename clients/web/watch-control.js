// Who has control: the strip above the screen, its one button, and the tools for a touch screen.
import { Keyboard } from "./watch-keyboard.js";
import { complain, element, setText } from "./watch-parts.js";

/**
 * The result of control.get.
 * @typedef {{held: boolean, yours: boolean, may_take: boolean, request: {message: string} | null}} Control
 */

/** @type {Control} */
const UNKNOWN = { held: false, yours: false, may_take: false, request: null };

const HAS_MOUSE = matchMedia("(pointer: fine)").matches || !matchMedia("(pointer: coarse)").matches;

/** @param {Control} control */
function describe({ held, yours, may_take: mayTake, request }) {
  const viewOnly = mayTake ? "" : "This link is for watching only.";

  if (yours) {
    const hint = HAS_MOUSE ? "Press F8 to move the focus out of the screen." : "";
    return { state: "yours", tone: "accent", title: "You have control", hint };
  }
  if (held)
    return { state: "other", tone: "waiting", title: "A person has control", hint: "The agent's input is refused." };
  if (request) return { state: "requested", tone: "waiting", title: "The agent needs a person", hint: viewOnly };
  return { state: "agent", tone: "accent", title: "The agent has control", hint: viewOnly };
}

export class ControlStrip {
  #screen;
  #keyboard;
  #control = UNKNOWN;
  #button = element("control-button");

  /**
   * @param {import("./watch-screen.js").Screen} screen
   * @param {import("./watch-parts.js").Act} act
   */
  constructor(screen, act) {
    this.#screen = screen;
    this.#keyboard = new Keyboard(screen, () => this.#button.focus());

    this.#button.addEventListener("click", async ({ detail: clicks }) => {
      // A double click would hand back at once, and tell a waiting agent that the person is done.
      if (clicks > 1) return;
      // Safari gives a button no focus, and text that is still being composed has to go first.
      this.#button.focus();
      await act(this.#control.yours ? "control.release" : "control.take");
      if (this.#control.yours && HAS_MOUSE) this.#keyboard.focus();
    });
    element("keyboard").addEventListener("click", () => this.#keyboard.focus());
    element("zoom").addEventListener("click", () => this.#zoom(element("zoom").ariaPressed !== "true"));
    element("paste").hidden = !navigator.clipboard?.readText;
    element("paste").addEventListener("click", () =>
      navigator.clipboard.readText().then(
        (text) => this.#keyboard.paste(text),
        () => complain("This browser does not let the page read the clipboard."),
      ),
    );
  }

  /** @param {boolean} isZoomed */
  #zoom(isZoomed) {
    element("zoom").ariaPressed = String(isZoomed);
    this.#screen.zoom(isZoomed);
  }

  /** @param {boolean} isDriving */
  #drive(isDriving) {
    document.body.classList.toggle("driving", isDriving);
    element("tools").hidden = !isDriving;
    this.#keyboard.enable(isDriving);
    this.#screen.drive(isDriving);
    this.#zoom(false);
  }

  /** @param {Control | null} known Null where there is no screen, or no session. */
  show(known) {
    const control = known ?? UNKNOWN;
    const { state, tone, title, hint } = describe(control);

    if (control.yours !== this.#control.yours) this.#drive(control.yours);
    this.#control = control;

    element("control").hidden = !known;
    Object.assign(element("control").dataset, { state, tone });
    setText(element("control-title"), title);
    setText(element("control-hint"), hint);
    setText(element("request"), control.request?.message ?? "");
    element("request").hidden = !control.request;

    setText(this.#button, control.yours ? "Hand back" : "Take control");
    this.#button.hidden = !control.yours && (control.held || !control.may_take);
    this.#button.classList.toggle("primary", state !== "agent");
  }
}
