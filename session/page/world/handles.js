// Numbers for this document's elements. The page worker gives each a ref of the session.

/** @type {WeakMap<Element, number>} */
const handles = new WeakMap();

/** @type {WeakRef<Element>[]} */
const handled = [];

/** @param {Element} element */
function handleOf(element) {
	const handle = handles.get(element) ?? handled.push(new WeakRef(element)) - 1;
	handles.set(element, handle);
	return handle;
}

/** @param {number} handle */
function elementOf(handle) {
	const element = handled[handle]?.deref();
	if (!element || !dom.isConnected(element) || dom.ownerDocument(element) !== document)
		throw new Refusal("has gone", "stale_ref");
	return element;
}
