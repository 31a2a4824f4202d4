// The DOM as it is drawn: through shadow roots and slots.
//
// A form's fields shadow its members in every world, so that <input name="parentNode"> replaces
// form.parentNode. Whatever may be a form, or the document, is therefore read through `dom`.

/**
 * @template {object} T
 * @template {keyof T} K
 * @param {{prototype: T}} type
 * @param {K} name
 * @returns {(self: T) => T[K]}
 */
function getter(type, name) {
	const get = Object.getOwnPropertyDescriptor(type.prototype, name)?.get;
	return (self) => get?.call(self);
}

const dom = {
	firstChild: getter(Node, "firstChild"),
	nextSibling: getter(Node, "nextSibling"),
	parentNode: getter(Node, "parentNode"),
	isConnected: getter(Node, "isConnected"),
	ownerDocument: getter(Node, "ownerDocument"),
	tag: getter(Element, "localName"),
	attributes: getter(Element, "attributes"),
	openRoot: getter(Element, "shadowRoot"),
	childElementCount: getter(Element, "childElementCount"),
	clientHeight: getter(Element, "clientHeight"),
	scrollHeight: getter(Element, "scrollHeight"),
	isContentEditable: getter(HTMLElement, "isContentEditable"),
	body: getter(Document, "body"),
	documentElement: getter(Document, "documentElement"),
	activeElement: getter(Document, "activeElement"),
	defaultView: getter(Document, "defaultView"),
	hidden: getter(Document, "hidden"),

	/** @type {(element: Element, name: string) => string | null} */
	attribute: (element, name) => Element.prototype.getAttribute.call(element, name),
	/** @type {(element: Element, selector: string) => boolean} */
	matches: (element, selector) => Element.prototype.matches.call(element, selector),
	/** @type {(element: Element) => DOMRect} */
	box: (element) => Element.prototype.getBoundingClientRect.call(element),
	/** @type {(element: Element) => DOMRect[]} */
	boxes: (element) => [...Element.prototype.getClientRects.call(element)],
	/** @type {(element: Element, event: Event) => boolean} */
	dispatch: (element, event) => EventTarget.prototype.dispatchEvent.call(element, event),

	/** @type {(scope: Element | ShadowRoot | Document, selector: string) => NodeListOf<Element>} */
	all(scope, selector) {
		if (scope instanceof ShadowRoot) return scope.querySelectorAll(selector);
		const type = scope instanceof Element ? Element : Document;
		return type.prototype.querySelectorAll.call(scope, selector);
	},
	/** @type {(near: Element, id: string) => Element | null} */
	byId(near, id) {
		const root = Node.prototype.getRootNode.call(near);
		if (root instanceof ShadowRoot) return root.getElementById(id);
		return Document.prototype.getElementById.call(document, id);
	},
};

/** @type {WeakMap<Element, ShadowRoot>} Filled by the survey. */
const closedRoots = new WeakMap();

/** @param {Element} element */
function shadowOf(element) {
	return dom.openRoot(element) ?? closedRoots.get(element);
}

/** Their children are not drawn as part of the page. */
const OPAQUE_TAGS = new Set(
	`input textarea select iframe frame video audio canvas progress meter noscript script style
	title desc defs symbol metadata`.split(/\s+/),
);

/**
 * @param {Element} element
 * @returns {Node[]}
 */
function drawnChildren(element) {
	const tag = dom.tag(element);
	if (OPAQUE_TAGS.has(tag) || windowOf(element)) return [];
	if (element instanceof HTMLDetailsElement && !element.open)
		return [...dom.all(element, ":scope > summary:first-of-type")];

	const children = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
	if (children.length) return children;
	for (let node = dom.firstChild(shadowOf(element) ?? element); node; node = dom.nextSibling(node))
		children.push(node);
	return children;
}

/**
 * @param {Element} element
 * @returns {Element | null}
 */
function drawnParent(element) {
	const parent = dom.parentNode(element);
	if (parent instanceof ShadowRoot) return parent.host;
	if (!(parent instanceof Element)) return null;

	// assignedSlot does not tell of a slot in a closed root.
	const slots = shadowOf(parent)?.querySelectorAll("slot") ?? [];
	const name = dom.attribute(element, "slot") ?? "";
	return [...slots].find((slot) => slot.name === name) ?? parent;
}

/**
 * The element, and then each one around it.
 * @param {Element | null} element
 */
function* lineage(element) {
	for (; element; element = drawnParent(element)) yield element;
}

/**
 * Every element below scope, drawn or not.
 * @param {Element | ShadowRoot | Document} scope
 * @returns {Generator<Element>}
 */
function* descendants(scope) {
	const scopes = [scope, scope instanceof Element ? shadowOf(scope) : undefined];
	for (const next of scopes) {
		for (const element of next ? dom.all(next, "*") : []) {
			const root = shadowOf(element);
			if (root) scopes.push(root);
			yield element;
		}
	}
}

/**
 * The window of the frame that an element holds, or null.
 * @param {Element} element
 */
function windowOf(element) {
	const isOwner =
		element instanceof HTMLIFrameElement ||
		element instanceof HTMLFrameElement ||
		element instanceof HTMLObjectElement;
	return isOwner ? element.contentWindow : null;
}

function focusedElement() {
	let element = dom.activeElement(document);
	for (let inner = element; inner; inner = shadowOf(inner)?.activeElement ?? null) element = inner;
	return element;
}

/** @param {CSSStyleDeclaration} style */
function isInline(style) {
	const display = style.display;
	return display === "inline" || display === "contents" || display.startsWith("ruby");
}
