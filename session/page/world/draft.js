// This document's share of an answer. The page worker puts in the refs and the other frames.

/**
 * Text, the handle of an element whose ref goes there, or a frame and the request to make of it.
 * @typedef {string | number | {frame: string, request: object}} Part
 */

/** The shortest that a ref's mark can be. */
const MARK_LENGTH = "[ref_1]".length;

class Draft {
	/** @type {Part[]} */
	#parts = [];
	#text = "";
	#room;

	/** @param {number} room In characters. A draft that was cut holds more than that. */
	constructor(room) {
		this.#room = room + 1;
	}

	get room() {
		return this.#room;
	}

	get isFull() {
		return this.#room <= 0;
	}

	/** @param {string} text */
	write(text) {
		if (this.isFull) return;
		this.#text += text.length > this.#room ? text.slice(0, this.#room + 1) : text;
		this.#room -= text.length;
	}

	/** @param {Element} element */
	mark(element) {
		if (this.isFull) return;
		this.parts().push(handleOf(element));
		this.#room -= MARK_LENGTH;
	}

	/**
	 * @param {Element} owner
	 * @param {object} request
	 */
	include(owner, request) {
		const frame = frameIdOf(owner);
		if (frame && !this.isFull) this.parts().push({ frame, request });
	}

	parts() {
		if (this.#text) this.#parts.push(this.#text);
		this.#text = "";
		return this.#parts;
	}
}

const INCOMPLETE_NOTE = "[Cut: the page has too many elements, or nests them too deeply.]\n";
