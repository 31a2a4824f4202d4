// An element's value and states. Every value and text passes through here, so passwords stop here.

const VALUE_MAX = 500;
const HREF_MAX = 200;
const OPTIONS_MAX = 25;
const MASK = "••••";

const VALUELESS_TYPES = wordSet("button checkbox image radio reset submit");
const EVIDENT_TYPES = wordSet("text search number range button checkbox image radio reset submit");

/** @type {WeakSet<Element>} One stays a secret when "Show password" changes its type. */
const secretFields = new WeakSet();

/** @param {CSSStyleDeclaration} style */
function isMasked(style) {
	return !["none", ""].includes(style.getPropertyValue("-webkit-text-security"));
}

/** @param {Element} element */
function isSecret(element) {
	const selector = "input:is([type=password i], [autocomplete*=-password i])";
	if (dom.matches(element, selector) || isMasked(getComputedStyle(element)))
		secretFields.add(element);
	return secretFields.has(element);
}

/**
 * @param {Text} node
 * @param {CSSStyleDeclaration} style Of the element around it.
 */
function drawnText(node, style) {
	const text = node.data;
	return /\S/.test(text) && isMasked(style) ? MASK : text;
}

/** @param {Element} element */
function plainValue(element) {
	if (element instanceof HTMLSelectElement)
		return [...element.selectedOptions].map((option) => option.label).join(", ");
	if (element instanceof HTMLTextAreaElement) return element.value;
	if (element instanceof HTMLInputElement) {
		if (element.files) return [...element.files].map((file) => file.name).join(", ");
		return VALUELESS_TYPES.has(element.type) ? "" : element.value;
	}
	if (element instanceof HTMLProgressElement || element instanceof HTMLMeterElement)
		return dom.attribute(element, "value") ?? "";
	return dom.attribute(element, "aria-valuetext") ?? dom.attribute(element, "aria-valuenow") ?? "";
}

/** @param {Element} element */
function shownValue(element) {
	const value = plainValue(element);
	const isField = element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;
	return (isField || value) && isSecret(element) && value ? MASK : value;
}

/**
 * @param {Element} element
 * @returns {"true" | "false" | "mixed"}
 */
function checkedState(element) {
	if (element instanceof HTMLInputElement && ["checkbox", "radio"].includes(element.type))
		return element.indeterminate ? "mixed" : `${element.checked}`;
	const state = dom.attribute(element, "aria-checked");
	return state === "true" || state === "mixed" ? state : "false";
}

/** Each state, and the selector of the elements that are in it. */
const STATE_SELECTORS = Object.entries({
	disabled: ":disabled, [aria-disabled=true]",
	expanded: "[aria-expanded=true], details[open] > summary",
	collapsed: "[aria-expanded=false], details:not([open]) > summary",
	selected: "[aria-selected=true]",
	pressed: "[aria-pressed=true]",
	current: "[aria-current]:not([aria-current=false], [aria-current=''])",
	required: ":required, [aria-required=true]",
	readonly: ":is(input, textarea)[readonly], [aria-readonly=true]",
	invalid: ":user-invalid, [aria-invalid=true]",
	multiple: ":is(input, select)[multiple], [aria-multiselectable=true]",
	modal: ":modal, [aria-modal=true]",
	busy: "[aria-busy=true]",
});
const ANY_STATE = STATE_SELECTORS.map(([, selector]) => selector).join();

/**
 * A link's target, without the origin where that is the page's own.
 * @param {HTMLAnchorElement} link
 */
function shortHref({ href, origin }) {
	if (href.startsWith("javascript:")) return "";
	const page = location.href.split("#")[0];
	if (href.startsWith(`${page}#`)) return href.slice(page.length);
	const isLocal = origin === location.origin && href.startsWith(origin);
	return isLocal ? href.slice(origin.length) : href;
}

/** @param {HTMLSelectElement} select */
function optionList({ options }) {
	const labels = [...options].slice(0, OPTIONS_MAX).map(({ label }) => quote(shorten(label, 80)));
	const more = options.length - labels.length;
	return labels.join(",") + (more ? ` (${more} more: read its ref)` : "");
}

/**
 * The words that follow an element's name and ref.
 * @param {Element} element
 * @param {string} role
 * @param {boolean} isAlone It was asked for by its ref, and so its value is not shortened.
 */
function statesOf(element, role, isAlone) {
	const words = [];
	const value = shownValue(element);
	const checked = checkedState(element);

	if (role === "heading") {
		const level = parseInt(dom.attribute(element, "aria-level") ?? dom.tag(element).slice(1));
		if (level > 0) words.push(`level=${level}`);
	}
	if (element instanceof HTMLInputElement) {
		if (!EVIDENT_TYPES.has(element.type)) words.push(`type=${element.type}`);
		if (element.type === "range")
			words.push(`min=${Number(element.min || 0)} max=${Number(element.max || 100)}`);
	}
	if (value) words.push(`value=${quote(isAlone ? value : shorten(value, VALUE_MAX))}`);
	if (checked !== "false") words.push(checked === "true" ? "checked" : "mixed");
	if (dom.matches(element, ANY_STATE))
		for (const [state, selector] of STATE_SELECTORS)
			if (dom.matches(element, selector)) words.push(state);
	if (element instanceof HTMLSelectElement && !isAlone) words.push(`options=${optionList(element)}`);

	const href = element instanceof HTMLAnchorElement && shortHref(element);
	if (href) words.push(`href=${quote(isAlone ? shorten(href, 8192) : shorten(href, HREF_MAX))}`);
	return words;
}
