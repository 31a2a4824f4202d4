// The person's keyboard and clipboard. All of it goes by RFB, so it stays in order and raises no event.
//
// Text is typed into a hidden field, where layouts, dead keys, input methods and on-screen keyboards
// all work as they do in any page, and each change to that field is repeated in the session. Other keys
// go straight there. Each is released at once, so that a slow link cannot make it repeat.
import KEYS from "./novnc/core/input/keysym.js";
import { getKeysym } from "./novnc/core/input/util.js";
import { complain, element } from "./watch-parts.js";

const LEAVE_KEY = "F8";
const PASTE_BYTES_MAX = 1000000;
const FIELD_LENGTH_MAX = 1000;
const UNICODE_KEYSYMS = 0x01000000;

// The session may set the person's clipboard only this soon after a key or a click of theirs.
const COPY_WINDOW_MS = 5000;

// An on-screen keyboard reports no Backspace unless there is something to delete.
const PADDING = " ".repeat(8);

const IS_APPLE = /Mac|iPhone|iPad/.test(navigator.platform);
const NOT_SENT = /^(Shift|Control|Alt|AltGraph|Meta|CapsLock|NumLock|Dead|Process|Unidentified)$/;

// What these keys mean with Cmd.
const COMMAND_KEYS = new Map([
  ["ArrowLeft", KEYS.XK_Home],
  ["ArrowRight", KEYS.XK_End],
]);

/** @typedef {{keysym: number, modifiers: number[]}} Chord */

/** @type {Chord} */
const PASTE = { keysym: KEYS.XK_v, modifiers: [KEYS.XK_Control_L] };

const field = /** @type {HTMLTextAreaElement} */ (element("keys"));
const graphemes = new Intl.Segmenter();

/** @param {string} character */
function keysymOf(character) {
  const code = character.codePointAt(0) ?? 0;

  if (character === "\n") return KEYS.XK_Return;
  if (character === "\t") return KEYS.XK_Tab;
  return code <= 0xff ? code : UNICODE_KEYSYMS + code;
}

/**
 * Splits text into what one Backspace removes: a whole emoji, or else one code point.
 * @param {string} text
 */
function erasable(text) {
  return [...graphemes.segment(text)].flatMap(({ segment }) =>
    /\p{Extended_Pictographic}|\p{Regional_Indicator}/u.test(segment) ? [segment] : [...segment],
  );
}

/** @param {KeyboardEvent | MouseEvent} event */
function modifiersOf(event) {
  // Option moves and deletes by words, which on Linux is Control's job.
  const byWord = IS_APPLE && event.altKey && "key" in event && /^(Arrow|Backspace|Delete)/.test(event.key);
  const modifiers = [];

  if (event.ctrlKey || byWord || (IS_APPLE && event.metaKey)) modifiers.push(KEYS.XK_Control_L);
  if (event.altKey && !byWord) modifiers.push(KEYS.XK_Alt_L);
  if (event.metaKey && !IS_APPLE) modifiers.push(KEYS.XK_Super_L);
  if (event.shiftKey) modifiers.push(KEYS.XK_Shift_L);
  return modifiers;
}

/** @param {KeyboardEvent} event */
function isText(event) {
  // Named keys are capitalised words, such as Enter and F1.
  if (/^[A-Z]\w+$/.test(event.key)) return false;
  if (event.getModifierState("AltGraph") && !IS_APPLE) return true;
  return !event.ctrlKey && !event.metaKey && (IS_APPLE || !event.altKey);
}

/**
 * @param {KeyboardEvent} event
 * @returns {Chord | null}
 */
function chordOf(event) {
  const modifiers = modifiersOf(event);
  const meant = IS_APPLE && event.metaKey && COMMAND_KEYS.get(event.key);
  if (meant) return { keysym: meant, modifiers: modifiers.filter((key) => key !== KEYS.XK_Control_L) };

  // In a layout with no Latin letters, a shortcut goes by the place of its key. Caps Lock is ignored.
  const byPlace = /^[^ -~]$/u.test(event.key) && /^Key(.)$/.exec(event.code)?.[1];
  const letter = /^[a-z]$/i.test(event.key) ? event.key : byPlace;
  const keysym = letter ? keysymOf(event.shiftKey ? letter.toUpperCase() : letter.toLowerCase()) : getKeysym(event);
  return keysym ? { keysym, modifiers } : null;
}

/** @param {Chord} chord Whether this makes the person's own browser paste. */
function isPaste({ keysym, modifiers }) {
  if (keysym === KEYS.XK_Insert) return modifiers.length === 1 && modifiers[0] === KEYS.XK_Shift_L;
  if (keysym !== KEYS.XK_v && keysym !== KEYS.XK_V) return false;
  return modifiers.includes(KEYS.XK_Control_L) && !modifiers.includes(KEYS.XK_Alt_L);
}

export class Keyboard {
  #screen;
  #onLeave;
  /** @type {number[]} The modifiers that are down in the session. */
  #held = [];
  /** What the field held when it was last repeated in the session. */
  #sent = PADDING;
  #isComposing = false;
  #pasteChord = PASTE;
  #lastInputAt = -Infinity;
  /** The person has copied in the session, and their browser has not let that out. */
  #isCopyStranded = false;

  /**
   * @param {import("./watch-screen.js").Screen} screen
   * @param {() => void} onLeave Called once the person has left the screen by keyboard.
   */
  constructor(screen, onLeave) {
    this.#screen = screen;
    this.#onLeave = onLeave;
    this.#resetField();

    field.addEventListener("keydown", (event) => this.#onKeyDown(event));
    field.addEventListener("keyup", (event) =>
      this.#hold(modifiersOf(event).filter((key) => this.#held.includes(key))),
    );
    field.addEventListener("input", () => this.#isComposing || this.#sendChange());
    field.addEventListener("compositionstart", () => (this.#isComposing = true));
    field.addEventListener("compositionupdate", ({ data }) => (element("composition").textContent = data));
    field.addEventListener("compositionend", () => this.#endComposition());
    field.addEventListener("paste", (event) => this.#onPaste(event));
    field.addEventListener("blur", () => this.#onBlur());
    addEventListener("blur", () => (this.#isCopyStranded = false));
    screen.addEventListener("clipboard", (event) => this.#copyOut(/** @type {CustomEvent} */ (event).detail));

    // Before noVNC, which sends the pointer.
    const view = element("screen");
    view.addEventListener("mousedown", (event) => this.#onPoint(event), true);
    view.addEventListener("touchstart", () => this.#onPoint(null), { capture: true, passive: true });
    view.addEventListener("wheel", (event) => this.#hold(modifiersOf(event)), { capture: true, passive: true });
  }

  /** @param {boolean} isEnabled */
  enable(isEnabled) {
    if (!isEnabled) field.blur();
    field.hidden = !isEnabled;
    this.#lastInputAt = -Infinity;
    this.#isCopyStranded = false;
  }

  /** On a phone this also brings up the keyboard, which may have been put away with the focus here. */
  focus() {
    field.blur();
    field.focus({ preventScroll: true });
  }

  /** @param {string} text */
  paste(text, chord = PASTE) {
    if (new Blob([text.replaceAll("\n", "\r\n")]).size > PASTE_BYTES_MAX) {
      complain("That is too much to paste: the limit is 1 MB.");
      return;
    }
    if (text && !this.#isCopyStranded) this.#screen.setClipboard(text);
    this.#press(chord);
  }

  /** @param {number[]} modifiers Afterwards exactly these are down. */
  #hold(modifiers) {
    for (const key of this.#held) if (!modifiers.includes(key)) this.#screen.sendKey(key, false);
    for (const key of modifiers) if (!this.#held.includes(key)) this.#screen.sendKey(key, true);
    this.#held = modifiers;
  }

  /** @param {Chord} chord */
  #press({ keysym, modifiers }) {
    this.#hold(modifiers);
    this.#screen.sendKey(keysym);
    this.#hold([]);
    this.#resetField();
  }

  #resetField() {
    field.value = this.#sent = PADDING;
    field.setSelectionRange(PADDING.length, PADDING.length);
  }

  #sendChange() {
    const [before, after] = [erasable(this.#sent), erasable(field.value)];
    let same = 0;

    while (same < before.length && before[same] === after[same]) same++;
    this.#hold([]);
    for (let i = same; i < before.length; i++) this.#screen.sendKey(KEYS.XK_BackSpace);
    for (const character of after.slice(same).join("")) this.#screen.sendKey(keysymOf(character));

    this.#sent = field.value;
    if (!this.#sent.startsWith(PADDING) || this.#sent.length > FIELD_LENGTH_MAX) this.#resetField();
  }

  #endComposition() {
    this.#isComposing = false;
    element("composition").textContent = "";
    this.#sendChange();
  }

  /** @param {KeyboardEvent} event */
  #onKeyDown(event) {
    // Safari ends a composition before the key that confirms it, which only this code gives away.
    const isForInputMethod = event.isComposing || event.keyCode === 229;

    this.#lastInputAt = performance.now();
    if (isForInputMethod || NOT_SENT.test(event.key) || isText(event)) return;

    const chord = chordOf(event);
    if (chord && isPaste(chord) && event.metaKey === IS_APPLE) {
      this.#pasteChord = chord;
      return;
    }
    event.preventDefault();
    if (event.key === LEAVE_KEY) {
      field.blur();
      this.#onLeave();
    } else if (chord) {
      this.#press(chord);
    }
  }

  /** @param {ClipboardEvent} event */
  #onPaste(event) {
    event.preventDefault();
    this.paste(event.clipboardData?.getData("text/plain") ?? "", this.#pasteChord);
    this.#pasteChord = PASTE;
  }

  /** @param {MouseEvent | null} event Null for a touch, which must not bring up a keyboard. */
  #onPoint(event) {
    this.#lastInputAt = performance.now();

    // Losing the focus ends a composition, whose text belongs where the caret was.
    if (this.#isComposing || (event && document.activeElement !== field)) this.focus();
    this.#resetField();
    if (event) this.#hold(modifiersOf(event));
  }

  #onBlur() {
    this.#endComposition();
    this.#resetField();
  }

  /** @param {string} text */
  async #copyOut(text) {
    if (performance.now() - this.#lastInputAt > COPY_WINDOW_MS) return;
    try {
      await navigator.clipboard.writeText(text);
      this.#isCopyStranded = false;
    } catch {
      this.#isCopyStranded = true;
    }
  }
}
