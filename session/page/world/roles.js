// What an element is, in the terms of WAI-ARIA, and whether it can be used.

/** @param {string} text */
const wordSet = (text) => new Set(text.trim().split(/\s+/));

const WIDGET_ROLES = wordSet(`button checkbox combobox link listbox menuitem menuitemcheckbox
	menuitemradio option radio searchbox slider spinbutton switch tab textbox treeitem`);

/** These get a ref too, to be read alone or scrolled to. */
const PLACE_ROLES = wordSet(`alertdialog application article banner canvas complementary contentinfo
	dialog form grid heading iframe img main menu navigation region search table tabpanel tree
	treegrid video audio`);

const OTHER_ROLES = wordSet(`alert blockquote cell columnheader deletion feed figure gridcell group
	list listitem log marquee math menubar meter note progressbar radiogroup row rowheader scrollbar
	separator status tablist timer toolbar tooltip`);

/** @type {Map<string, string>} */
const TAG_ROLES = new Map(
	Object.entries({
		article: "article",
		aside: "complementary",
		audio: "audio",
		blockquote: "blockquote",
		button: "button",
		canvas: "canvas",
		del: "deletion",
		details: "group",
		dialog: "dialog",
		fieldset: "group",
		figure: "figure",
		form: "form",
		h1: "heading",
		h2: "heading",
		h3: "heading",
		h4: "heading",
		h5: "heading",
		h6: "heading",
		hr: "separator",
		li: "listitem",
		main: "main",
		menu: "list",
		meter: "meter",
		nav: "navigation",
		ol: "list",
		progress: "progressbar",
		s: "deletion",
		search: "search",
		summary: "button",
		table: "table",
		td: "cell",
		textarea: "textbox",
		tr: "row",
		ul: "list",
		video: "video",
	}),
);

/** @type {Map<string, string>} */
const INPUT_ROLES = new Map(
	Object.entries({
		button: "button",
		checkbox: "checkbox",
		file: "button",
		image: "button",
		number: "spinbutton",
		radio: "radio",
		range: "slider",
		reset: "button",
		search: "searchbox",
		submit: "button",
	}),
);

/** @param {Element} element */
function isEditingHost(element) {
	const value = dom.attribute(element, "contenteditable");
	if (value === null && element !== dom.body(document)) return false;
	return element instanceof HTMLElement && dom.isContentEditable(element);
}

/** @param {Element} element */
function hasAriaLabel(element) {
	return Boolean(dom.attribute(element, "aria-label") || dom.attribute(element, "aria-labelledby"));
}

/** @param {Element} element */
function nativeRole(element) {
	const tag = dom.tag(element);
	const inSection = ":is(article, aside, main, nav, section) *";

	if (element instanceof HTMLInputElement)
		return INPUT_ROLES.get(element.type) ?? (element.list ? "combobox" : "textbox");
	if (element instanceof HTMLSelectElement)
		return element.multiple || element.size > 1 ? "listbox" : "combobox";
	if (isEditingHost(element)) return "textbox";
	switch (tag) {
		case "a":
			return dom.matches(element, ":any-link") ? "link" : "";
		case "img":
			return dom.attribute(element, "alt") === "" ? "" : "img";
		case "svg":
			return hasAriaLabel(element) || dom.matches(element, ":has(> title)") ? "img" : "";
		case "th":
			return dom.attribute(element, "scope") === "row" ? "rowheader" : "columnheader";
		case "header":
			return dom.matches(element, inSection) ? "" : "banner";
		case "footer":
			return dom.matches(element, inSection) ? "" : "contentinfo";
		case "section":
			return hasAriaLabel(element) ? "region" : "";
		default:
			return TAG_ROLES.get(tag) ?? "";
	}
}

/**
 * Empty for an element that only holds others. It is never a word of the page's choosing.
 * @param {Element} element
 */
function roleOf(element) {
	if (windowOf(element)) return "iframe";

	const native = nativeRole(element);
	for (const role of dom.attribute(element, "role")?.toLowerCase().split(/\s+/) ?? []) {
		if (WIDGET_ROLES.has(role) || PLACE_ROLES.has(role) || OTHER_ROLES.has(role)) return role;
		if (role === "none" || role === "presentation") return WIDGET_ROLES.has(native) ? native : "";
	}
	return native;
}

/**
 * Whether it invites a click without having a role that says so.
 * @param {Element} element
 * @param {boolean} startsHand The pointer becomes a hand over it, and not over its parent.
 */
function looksClickable(element, startsHand) {
	if (element instanceof HTMLLabelElement && element.control) return false;
	return (
		startsHand ||
		dom.matches(element, "[onclick], [draggable=true], [tabindex]:not([tabindex^='-'])")
	);
}

/**
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 */
function isScrollable(element, style) {
	const overflow = style.overflowY;
	if (overflow !== "auto" && overflow !== "scroll") return false;
	return dom.scrollHeight(element) > dom.clientHeight(element) + 1;
}
