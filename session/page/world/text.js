// browser.text: the words of the page as they are laid out. innerText would miss shadow roots.

const PARAGRAPH_TAGS = wordSet("p h1 h2 h3 h4 h5 h6");

/** What can lie between two pieces of text. Where several meet, the last of these wins. */
const GAPS = ["", " ", "\t", "\n", "\n\n"];

class Prose {
	isIncomplete = false;
	#count = 0;
	#gap = "";
	#atStart = true;

	/** @param {number} room */
	constructor(room) {
		this.draft = new Draft(room);
	}

	/** @param {string} gap */
	#leave(gap) {
		if (GAPS.indexOf(gap) > GAPS.indexOf(this.#gap)) this.#gap = gap;
	}

	/** @param {string} text */
	#write(text) {
		if (!text) return;
		this.draft.write((this.#atStart ? "" : this.#gap) + text);
		this.#gap = "";
		this.#atStart = false;
	}

	/**
	 * @param {string} raw
	 * @param {string} collapse The value of white-space-collapse.
	 */
	#addText(raw, collapse) {
		const text = raw.replace(UNSEEN, "");
		if (collapse !== "collapse") return this.#write(text);

		if (/^\s/.test(text)) this.#leave(" ");
		this.#write(oneLine(text));
		if (/\s$/.test(text)) this.#leave(" ");
	}

	/**
	 * @param {Element} element
	 * @param {number} depth
	 */
	visit(element, depth) {
		if (++this.#count > TREE_ELEMENTS_MAX || depth > TREE_DEPTH_MAX) {
			this.isIncomplete = true;
			return;
		}
		if (this.draft.isFull) return;

		const style = getComputedStyle(element);
		if (style.display === "none" || style.contentVisibility === "hidden") return;

		const gap = gapAround(element, style);
		const isVisible = style.visibility === "visible";
		const room = this.draft.room;
		this.#leave(gap);
		if (isVisible && windowOf(element)) {
			this.endLine();
			this.draft.include(element, {});
		} else if (isVisible && dom.matches(element, "input, textarea, select")) {
			const isButton = dom.matches(element, "[type=submit], [type=button], [type=reset]");
			this.#addText(isButton ? nativeLabel(element) : shownValue(element), "preserve");
		}
		for (const child of drawnChildren(element)) {
			if (child instanceof Element) this.visit(child, depth + 1);
			else if (child instanceof Text && isVisible)
				this.#addText(drawnText(child, style), style.whiteSpaceCollapse);
		}
		if (gap === "\t" && this.draft.room === room) this.#writeEmptyCell();
		this.#leave(gap);
	}

	/** It keeps its tab, or the cells after it would move to the wrong columns. */
	#writeEmptyCell() {
		if (!this.#atStart) this.draft.write(this.#gap);
		this.#gap = "";
		this.#atStart = false;
	}

	endLine() {
		if (!this.#atStart) this.draft.write("\n");
		this.#atStart = true;
	}
}

/**
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 */
function gapAround(element, style) {
	const tag = dom.tag(element);
	if (tag === "br") return "\n";
	if (isInline(style)) return "";
	if (style.display === "table-cell") return "\t";
	if (style.display.startsWith("inline")) return " ";
	return PARAGRAPH_TAGS.has(tag) ? "\n\n" : "\n";
}

/** @param {{room: number}} request */
function readText({ room }) {
	const prose = new Prose(room);
	const root = dom.documentElement(document);

	if (root) prose.visit(root, 0);
	prose.endLine();
	if (prose.isIncomplete) prose.draft.write(INCOMPLETE_NOTE);

	// Only here is the text whole: a page could spread a mark over several elements.
	const parts = prose.draft
		.parts()
		.map((part) => (typeof part === "string" ? withoutMarks(part) : part));
	return { parts };
}
