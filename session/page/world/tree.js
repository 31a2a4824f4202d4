// The accessibility tree of one document: the elements that have a role, and the text between them.

const TREE_ELEMENTS_MAX = 300_000;
const TREE_DEPTH_MAX = 1000;

/**
 * @typedef {object} Item
 * @property {Element} element For text, the one around it.
 * @property {string} role "text" for text.
 * @property {string} text
 * @property {boolean} isUsable
 * @property {Item[]} children
 */

/** @type {(element: Element, role: string, isUsable: boolean, text?: string) => Item} */
const newItem = (element, role, isUsable, text = "") => ({
	element,
	role,
	isUsable,
	text,
	children: [],
});

class Tree {
	/** It met one of its limits. */
	isIncomplete = false;

	/** It left out something that does not show. */
	hasUnseen = false;

	#count = 0;
	#range = new Range();

	/** @type {Item | undefined} The text that the next text would continue. */
	#run;

	/**
	 * @param {Element | null} root
	 * @param {Sight} [sight] With it, the tree has only what shows.
	 */
	constructor(root, sight) {
		this.sight = sight;
		/** @type {Item[]} */
		this.items = [];
		if (root) this.#visit(root, this.items, false, 0);
	}

	/**
	 * @param {Element} element
	 * @param {Item[]} items
	 * @param {boolean} inHand The pointer is a hand over its parent.
	 * @param {number} depth
	 */
	#visit(element, items, inHand, depth) {
		if (++this.#count > TREE_ELEMENTS_MAX || depth > TREE_DEPTH_MAX) {
			this.isIncomplete = true;
			return;
		}
		const style = getComputedStyle(element);
		if (style.display === "none" && !isBehindLabel(element)) return;
		if (depth > 0 && dom.matches(element, "[aria-hidden=true], [inert]")) return;

		const isVisible = style.visibility === "visible" || isBehindLabel(element);
		const isHand = style.cursor === "pointer";
		const item = isVisible ? itemFor(element, style, isHand && !inHand) : undefined;
		const isApart = item || !isInline(style) || dom.tag(element) === "br";
		const inner = item?.children ?? items;

		// A hand over a whole list is there for its entries.
		const coversChildren = isHand && (inHand || item?.role !== "list");

		if (isApart) this.#run = undefined;
		for (const child of style.contentVisibility === "hidden" ? [] : drawnChildren(element)) {
			if (child instanceof Element) this.#visit(child, inner, coversChildren, depth + 1);
			else if (child instanceof Text && isVisible) this.#addText(child, element, style, inner);
		}
		if (isApart) this.#run = undefined;
		if (item && (item.children.length || this.#shows(element))) items.push(item);
	}

	/** @param {Element} element */
	#shows(element) {
		if (!this.sight || this.sight.shownBoxes(faceOf(element)).length) return true;
		this.hasUnseen ||= area(dom.box(element)) > 0;
		return false;
	}

	/**
	 * @param {Text} node
	 * @param {Element} parent
	 * @param {CSSStyleDeclaration} style
	 * @param {Item[]} items
	 */
	#addText(node, parent, style, items) {
		const text = drawnText(node, style);
		const isBlank = !/\S/.test(text);

		if (this.sight && !isBlank) {
			this.#range.selectNode(node);
			const box = this.#range.getBoundingClientRect();
			if (!area(intersect(box, this.sight.inside(parent)))) {
				this.hasUnseen ||= area(box) > 0;
				return;
			}
		}
		if (this.#run) this.#run.text += text;
		else if (!isBlank) items.push((this.#run = newItem(parent, "text", false, text)));
	}
}

/** @param {Element} element */
function isBehindLabel(element) {
	if (!(element instanceof HTMLInputElement)) return false;
	return ["checkbox", "radio", "file"].includes(element.type) && faceOf(element) !== element;
}

/**
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 * @param {boolean} startsHand
 */
function itemFor(element, style, startsHand) {
	const role = roleOf(element);
	if (WIDGET_ROLES.has(role) || element instanceof HTMLInputElement)
		return newItem(element, role, true);
	if (!role && ["html", "body"].includes(dom.tag(element))) return undefined;
	if (isScrollable(element, style)) return newItem(element, role || "scrollable", true);
	if (looksClickable(element, startsHand)) return newItem(element, role || "clickable", true);
	if (role) return newItem(element, role, false);
	return hasAriaLabel(element) ? newItem(element, "group", false) : undefined;
}
