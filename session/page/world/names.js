// What an element is called: the parts of the accessible name computation that pages rely on.

const NAME_MAX = 200;
const NAME_DEPTH_MAX = 100;

const NAMED_BY_CONTENT = wordSet(`button checkbox clickable heading link menuitem menuitemcheckbox
	menuitemradio option radio switch tab tooltip treeitem`);

/** @param {Element} element */
function labelsOf(element) {
	const isField =
		element instanceof HTMLInputElement ||
		element instanceof HTMLSelectElement ||
		element instanceof HTMLTextAreaElement ||
		element instanceof HTMLButtonElement ||
		element instanceof HTMLProgressElement ||
		element instanceof HTMLMeterElement;
	return isField ? (labelIndex().get(element) ?? []) : [];
}

/** @type {Map<Element, HTMLLabelElement[]> | undefined} */
let labelsByControl;

/** `labels` searches the whole document for each field. This lasts until the script next waits. */
function labelIndex() {
	if (labelsByControl) return labelsByControl;

	/** @type {Map<Element, HTMLLabelElement[]>} */
	const index = new Map();
	for (const label of descendants(document)) {
		if (!(label instanceof HTMLLabelElement)) continue;
		const control = label.control;
		if (control) index.set(control, [...(index.get(control) ?? []), label]);
	}
	Promise.resolve().then(() => (labelsByControl = undefined));
	return (labelsByControl = index);
}

/**
 * The text that stands for an element inside another's name. No field's value is ever part of it.
 * @param {Element} element
 * @param {number} depth
 * @returns {string}
 */
function spokenText(element, depth) {
	const style = getComputedStyle(element);
	const isHidden = style.display === "none" || dom.attribute(element, "aria-hidden") === "true";
	if (depth > NAME_DEPTH_MAX || (depth > 0 && (isHidden || style.visibility !== "visible")))
		return "";

	const label = dom.attribute(element, "aria-label")?.trim() || pictureText(element);
	if (label) return ` ${label} `;

	const text = contentText(element, style, depth);
	return isInline(style) && dom.tag(element) !== "br" ? text : ` ${text} `;
}

/**
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 * @param {number} depth
 */
function contentText(element, style, depth) {
	let text = "";
	for (const child of drawnChildren(element)) {
		if (child instanceof Text) text += drawnText(child, style);
		else if (child instanceof Element) text += spokenText(child, depth + 1);
		if (text.length > NAME_MAX && oneLine(text).length > NAME_MAX) break;
	}
	return text;
}

/** @param {Element} element */
function pictureText(element) {
	if (element instanceof HTMLImageElement) return element.alt;
	if (element instanceof SVGElement) return dom.all(element, ":scope > title")[0]?.textContent;
	return "";
}

/** @param {Element} element */
function nativeLabel(element) {
	if (element instanceof HTMLInputElement && !isSecret(element)) {
		if (element.type === "image") return element.alt || "Submit";
		if (element.type === "submit") return element.value || "Submit";
		if (element.type === "reset") return element.value || "Reset";
		if (element.type === "button") return element.value;
	}
	const isCaptioned = ["fieldset", "table", "figure"].includes(dom.tag(element));
	const sources = isCaptioned
		? [...dom.all(element, ":scope > :is(legend, caption, figcaption)")]
		: labelsOf(element);
	return sources.map((source) => spokenText(source, 0)).join(" ") || pictureText(element) || "";
}

/** @param {Element} element */
function referredLabel(element) {
	const ids = dom.attribute(element, "aria-labelledby")?.split(/\s+/) ?? [];
	const sources = ids.flatMap((id) => dom.byId(element, id) ?? []);
	return sources.map((source) => spokenText(source, 0)).join(" ");
}

/**
 * What a style sheet writes into an element.
 * @param {Element} element
 */
function generatedText(element) {
	const contents = ["::before", "::after"].map((part) => getComputedStyle(element, part).content);
	const text = contents.map((content) => /"([^"]*)"$/.exec(content)?.[1] ?? "").join(" ");
	return text.replace(/\p{Co}/gu, "");
}

/**
 * @param {Element} element
 * @param {string} role
 */
function nameOf(element, role) {
	const byContent = NAMED_BY_CONTENT.has(role);
	const name =
		oneLine(referredLabel(element)) ||
		oneLine(dom.attribute(element, "aria-label") ?? "") ||
		oneLine(nativeLabel(element)) ||
		(byContent && oneLine(contentText(element, getComputedStyle(element), 0))) ||
		oneLine(dom.attribute(element, "title") ?? "") ||
		oneLine(dom.attribute(element, "placeholder") ?? "") ||
		(byContent ? oneLine(generatedText(element)) : "");
	return shorten(name, NAME_MAX);
}

/**
 * An element as an error names it, such as `dialog "Cookies"` or `<div id="veil">`.
 * @param {Element} element
 */
function describe(element) {
	const role = roleOf(element);
	const name = nameOf(element, role) || nameOf(element, "clickable");
	const attribute = dom.attribute(element, "id") ? "id" : "class";
	const value = dom.attribute(element, attribute);
	const tag = shorten(dom.tag(element).replace(/[^a-z0-9-]/gi, ""), 40);
	const kind = role || `<${tag}${value ? ` ${attribute}=${quote(shorten(value, 60))}` : ""}>`;
	return name ? `${kind} ${quote(shorten(name, 80))}` : kind;
}
