// browser.read: the tree as text, one line for each element.

/** Longer text is spread over several lines, so that an answer can always end with a line. */
const TEXT_LINE_MAX = 800;

/**
 * @typedef {object} ReadRequest
 * @property {"viewport" | "interactive" | "all"} filter
 * @property {number} depth How many levels to show.
 * @property {number} room
 * @property {number} [handle] The element to start from.
 * @property {number} [level] That of the frame's first lines.
 * @property {View} [view]
 */

/** @type {(item: Item) => boolean} */
const holdsControls = (item) =>
	item.children.some((child) => child.isUsable || child.role === "iframe" || holdsControls(child));

/** @type {(item: Item) => string} */
const textWithin = (item) => item.text + item.children.map(textWithin).join("");

/** @param {string} text */
const withoutSpaces = (text) => oneLine(text).replaceAll(" ", "");

const ICON_ROLES = wordSet("button clickable");
const HINT_MAX = 60;

/**
 * What tells one nameless icon from the next: its own id or class, or else its picture's.
 * @param {Element} element
 */
function iconWords(element) {
	for (const source of [element, ...dom.all(element, ":scope > *")]) {
		for (const attribute of ["id", "class"]) {
			const value = oneLine(dom.attribute(source, attribute) ?? "");
			if (value) return [`${attribute}=${quote(shorten(value, HINT_MAX))}`];
		}
	}
	return [];
}

class Outline {
	/**
	 * @param {ReadRequest} request
	 * @param {Element} [root]
	 * @param {Sight} [sight]
	 */
	constructor(request, root, sight) {
		this.request = request;
		this.root = root;
		this.sight = sight;
		this.draft = new Draft(request.room);
		this.focused = focusedElement();
	}

	/**
	 * @param {Item[]} items
	 * @param {number} level
	 * @param {string} [said] The name of their parent.
	 */
	addAll(items, level, said) {
		/** @type {string[]} */
		const names = [];
		/** @param {number} index */
		const nameAt = (index) => {
			const item = items[index];
			if (!item || item.role === "text") return "";
			return (names[index] ??= nameOf(item.element, item.role));
		};

		for (let index = 0; index < items.length && !this.draft.isFull; index++) {
			const item = items[index];
			if (this.request.filter === "interactive" && !item.isUsable && item.role !== "iframe") {
				this.addAll(item.children, level);
			} else if (item.role !== "text") {
				this.#addElement(item, nameAt(index), level);
			} else {
				// A label or a caption is already on the line of what it names.
				const text = oneLine(item.text);
				const isLabel = dom.matches(item.element, "label, label *");
				const isSaid = isLabel && (text === nameAt(index - 1) || text === nameAt(index + 1));
				if (!isSaid && text !== said) this.#addText(text, level);
			}
		}
	}

	/**
	 * @param {string} text
	 * @param {number} level
	 */
	#addText(text, level) {
		while (text && !this.draft.isFull) {
			const space = text.length > TEXT_LINE_MAX ? text.lastIndexOf(" ", TEXT_LINE_MAX) : 0;
			let end = space > 0 ? space : TEXT_LINE_MAX;
			if (/[\udc00-\udfff]/.test(text.charAt(end))) end--;
			this.draft.write(`${" ".repeat(level)}${quote(text.slice(0, end))}\n`);
			text = text.slice(end).trimStart();
		}
	}

	/**
	 * The children that its own line does not cover, and the name to put on that line.
	 * @param {Item} item
	 * @param {string} name
	 * @returns {[Item[], string]}
	 */
	#condense(item, name) {
		const { children, role } = item;
		const [first] = children;

		if (!first) return [children, name];
		if (NAMED_BY_CONTENT.has(role) && !holdsControls(item)) {
			const isCovered = withoutSpaces(name).includes(withoutSpaces(textWithin(item)));
			if (isCovered) return [[], name];
		}
		const isPlain = !name && !item.isUsable && children.length === 1 && first.role === "text";
		const text = isPlain ? oneLine(first.text) : "";
		return text && text.length <= TEXT_LINE_MAX ? [[], text] : [children, name];
	}

	/**
	 * @param {Item} item
	 * @param {string} ownName
	 * @param {number} level
	 */
	#addElement(item, ownName, level) {
		const { element, role } = item;
		const { draft, request } = this;
		const [children, name] = this.#condense(item, ownName);
		const words = statesOf(element, role, element === this.root);
		const isCut = level + 1 >= request.depth && (children.length > 0 || role === "iframe");

		if (!name && !children.length && ICON_ROLES.has(role)) words.push(...iconWords(element));
		if (element === this.focused && role !== "iframe") words.push("focused");
		if (isCut) words.push("(cut: read its ref)");
		draft.write(" ".repeat(level) + role + (name && ` ${quote(name)}`));
		if (item.isUsable || isCut || PLACE_ROLES.has(role)) {
			draft.write(" ");
			draft.mark(element);
		}
		draft.write(words.length ? ` ${words.join(" ")}\n` : "\n");

		if (isCut) return;
		if (role === "iframe") this.#addFrame(element, level + 1);
		else if (element === this.root && element instanceof HTMLSelectElement)
			this.#addOptions(element, level + 1);
		else this.addAll(children, level + 1, name);
	}

	/**
	 * @param {Element} owner
	 * @param {number} level
	 */
	#addFrame(owner, level) {
		const { filter, depth } = this.request;
		const view = this.sight?.viewInto(owner);
		this.draft.include(owner, { filter, depth, level, ...(view && { view }) });
	}

	/**
	 * @param {HTMLSelectElement} select
	 * @param {number} level
	 */
	#addOptions(select, level) {
		for (const option of select.options) {
			const label = quote(shorten(option.label, NAME_MAX));
			const states = (option.selected ? " selected" : "") + (option.disabled ? " disabled" : "");
			this.draft.write(`${" ".repeat(level)}option ${label}${states}\n`);
		}
	}
}

/** @param {ReadRequest} request */
function read(request) {
	const root = request.handle === undefined ? undefined : elementOf(request.handle);
	const view = request.view ?? (window === top ? topView() : undefined);
	const sight = request.filter === "viewport" ? new Sight(view) : undefined;
	const tree = new Tree(root ?? dom.documentElement(document), sight);
	const outline = new Outline(request, root, sight);

	outline.addAll(tree.items, request.level ?? 0);
	if (tree.isIncomplete) outline.draft.write(INCOMPLETE_NOTE);
	return { parts: [{ has_unseen: tree.hasUnseen }, ...outline.draft.parts()] };
}
