// A page's text on its way into an answer, where it must stay text.

/** Controls, and the invisible characters that could disguise a mark or turn a line around. */
const UNSEEN = /[^\P{Cc}\t\n\r]|[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]/gu;

/** @param {string} text */
function oneLine(text) {
	return text.replace(UNSEEN, "").replace(/\s+/g, " ").trim();
}

/**
 * @param {string} text
 * @param {number} max
 */
function shorten(text, max) {
	if (text.length <= max) return text;
	return `${text.slice(0, max - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

/**
 * In double quotes and on one line, with nothing in it that reads as a ref.
 * @param {string} text
 */
function quote(text) {
	return JSON.stringify(text.replace(UNSEEN, ""))
		.replace(/[\u2028\u2029]/g, "\\n")
		.replace(/\b(ref)_(?=\d)/gi, "$1\\_");
}

/**
 * For text that is not quoted: nothing in the result reads as a ref's mark.
 * @param {string} text
 */
function withoutMarks(text) {
	return text.replace(/(\[ref)_/gi, "$1\\_");
}

/** Ends a call with an error of the API. The message continues a sentence that starts with the ref. */
class Refusal extends Error {
	/**
	 * @param {string} message
	 * @param {"invalid_params" | "stale_ref"} kind
	 */
	constructor(message, kind = "invalid_params") {
		super(message);
		this.kind = kind;
	}
}
