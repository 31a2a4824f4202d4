// The session's screen, by RFB: the picture, the marks on it, and the way in for the person's input.
import RFB from "./novnc/core/rfb.js";
import { socketUrl } from "./rpc.js";
import { element, pauseBeforeRetry } from "./watch-parts.js";

// Of noVNC's nine levels, the one at which JPEG leaves small text sharp.
const PICTURE_QUALITY = 9;
const CLIPBOARD_FORMAT_TEXT = 1;
const MARKS_MAX = 8;

const container = element("screen");

/** Raises "change" when `isLive` has changed, and "clipboard" with the session's text as `detail`. */
export class Screen extends EventTarget {
  isLive = false;
  #isDriven = false;
  #isZoomed = false;
  /** @type {RFB | null} */
  #viewer = null;
  /** @type {HTMLCanvasElement | null} */
  #canvas = null;

  /**
   * Keeps the screen connected until the signal says to stop.
   * @param {string} ticket
   * @param {AbortSignal} signal
   */
  async show(ticket, signal) {
    signal.addEventListener("abort", () => {
      this.#viewer?.disconnect();
      this.#drop();
    });
    for (let failures = 0; !signal.aborted; failures++) {
      if (await this.#connect(ticket)) failures = 0;
      await pauseBeforeRetry(failures);
    }
  }

  /**
   * @param {string} ticket
   * @returns {Promise<boolean>} Once the connection has closed, whether it ever showed the screen.
   */
  #connect(ticket) {
    const viewer = (this.#viewer = new RFB(container, socketUrl("vnc", ticket)));
    let wasLive = false;

    viewer.background = "transparent";
    viewer.qualityLevel = PICTURE_QUALITY;
    viewer.focusOnClick = false;
    // The pointer is part of the picture, so on a slow link it trails the mouse.
    viewer.showDotCursor = true;
    this.#configure();
    viewer.addEventListener("connect", () => {
      wasLive = true;
      this.#canvas?.remove();
      this.#canvas = container.querySelector("canvas");
      this.#setLive(true);
    });
    viewer.addEventListener("clipboard", (event) => {
      // noVNC 1.3 converts only the first line's end.
      const detail = /** @type {CustomEvent} */ (event).detail.text.replaceAll("\r\n", "\n");

      this.dispatchEvent(new CustomEvent("clipboard", { detail }));
    });
    return new Promise((resolve) =>
      viewer.addEventListener("disconnect", () => {
        if (viewer === this.#viewer) this.#drop();
        resolve(wasLive);
      }),
    );
  }

  /** Forgets the connection, and leaves its last picture on show. */
  #drop() {
    this.#viewer = null;
    this.#canvas?.removeAttribute("style");
    if (this.#canvas) container.append(this.#canvas);
    this.#setLive(false);
  }

  /** @param {boolean} isLive */
  #setLive(isLive) {
    this.isLive = isLive;
    this.dispatchEvent(new Event("change"));
  }

  #configure() {
    if (!this.#viewer) return;
    this.#viewer.viewOnly = !this.#isDriven;
    this.#viewer.clipViewport = this.#viewer.dragViewport = this.#isZoomed;
    this.#viewer.scaleViewport = !this.#isZoomed;
  }

  /** @param {boolean} isDriven Whether the person's input is sent. */
  drive(isDriven) {
    this.#isDriven = isDriven;
    this.#configure();
  }

  /** @param {boolean} isZoomed At full size, dragging moves the view. */
  zoom(isZoomed) {
    this.#isZoomed = isZoomed;
    this.#configure();
  }

  /**
   * @param {number} keysym
   * @param {boolean} [isDown] Without it, the key is pressed and released.
   */
  sendKey(keysym, isDown) {
    this.#viewer?.sendKey(keysym, null, isDown);
  }

  /**
   * noVNC's clipboardPasteFrom only announces the text, and the keys that paste would overtake it.
   * @param {string} text
   */
  setClipboard(text) {
    if (this.#viewer && this.isLive)
      RFB.messages.extendedClipboardProvide(this.#viewer._sock, [CLIPBOARD_FORMAT_TEXT], [text]);
  }

  /** @param {number[]} point In the session's pixels. */
  mark([x, y]) {
    if (!this.#canvas || !this.isLive || this.#isZoomed) return;

    const outer = container.getBoundingClientRect();
    const picture = this.#canvas.getBoundingClientRect();
    const scale = picture.width / this.#canvas.width;
    const mark = document.createElement("span");
    const marks = container.querySelectorAll(".click");

    mark.className = "click";
    mark.style.left = `${picture.left - outer.left + x * scale}px`;
    mark.style.top = `${picture.top - outer.top + y * scale}px`;
    mark.addEventListener("animationend", ({ animationName }) => animationName === "fade" && mark.remove());
    if (marks.length >= MARKS_MAX) marks[0].remove();
    container.append(mark);
  }
}
