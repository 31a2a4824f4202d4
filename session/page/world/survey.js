// What only the debugger can tell: the id of a frame, and a closed shadow root. The survey picks
// the elements to ask it about. Asking about all of them would take longer than reading the page.

const SURVEY_ELEMENTS_MAX = 5000;

/** The debugger's answer repeats each element's attributes. */
const SURVEY_ATTRIBUTES_MAX = 4_000_000;

const PLAIN_HOSTS = new Set("div span section article aside main nav header footer p".split(" "));

/** @type {WeakMap<Window, string>} */
const frameIds = new WeakMap();

/** @type {WeakMap<Element, number>} The height that each had, since a new root would change it. */
const surveyed = new WeakMap();

/** @type {Element[]} */
let suspects = [];

/** @param {Element} element */
function frameIdOf(element) {
	const frame = windowOf(element);
	return frame ? frameIds.get(frame) : undefined;
}

/**
 * A custom element, or a plain one that takes up room with nothing in it.
 * @param {Element} element
 */
function mayHideRoot(element) {
	const tag = dom.tag(element);
	const isCustom = tag.includes("-");
	if (!isCustom && (!PLAIN_HOSTS.has(tag) || dom.childElementCount(element))) return false;
	if (shadowOf(element)) return false;

	const child = dom.firstChild(element);
	if (isCustom ? !dom.matches(element, ":defined") : child?.nodeValue?.trim()) return false;
	const height = dom.box(element).height;
	return surveyed.has(element) ? surveyed.get(element) !== height : isCustom || height > 0;
}

/** Returns whether there is anything to ask. */
function findSuspects() {
	let room = SURVEY_ATTRIBUTES_MAX;

	suspects = [];
	for (const element of descendants(document)) {
		if (windowOf(element) ? frameIdOf(element) : !mayHideRoot(element)) continue;

		let size = 0;
		for (const { name, value } of dom.attributes(element)) size += name.length + value.length;
		if (size > room) continue;
		room -= size;
		if (suspects.push(element) === SURVEY_ELEMENTS_MAX) break;
	}
	return suspects.length > 0;
}

/**
 * @param {(string | null)[]} ids For each element that was asked about, the id of its frame.
 * @param {Element[]} asked
 * @param {ShadowRoot[]} roots
 */
function learn(ids, asked, ...roots) {
	for (const root of roots) closedRoots.set(root.host, root);
	asked.forEach((element, index) => {
		const frame = windowOf(element);
		const id = ids[index];
		if (frame && id) frameIds.set(frame, id);
		surveyed.set(element, dom.box(element).height);
	});
}
