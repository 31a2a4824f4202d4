// Finds the point at which the pointer would reach an element. The element's frame picks it, and
// each frame around that one checks it and passes it on.

/** @type {ScrollLogicalPosition[]} One after another, to get out from under a fixed bar. */
const ALIGNMENTS = ["center", "end", "start"];

/** The points of a box to try, as fractions of its sides. */
const SPOTS = [0.5, 0.15, 0.85].flatMap((y) => [0.5, 0.15, 0.85].map((x) => [x, y]));

/**
 * @typedef {object} AimRequest
 * @property {"click" | "hover" | "scroll"} purpose
 * @property {number} attempt From 0.
 * @property {boolean} is_last Then an element that never comes to rest is taken where it is.
 */

/**
 * Either a point in this frame's viewport, or what a later attempt might not meet.
 * @typedef {{point: number[], screen?: number[]} | {obstacle: string}} Aim
 */

const MOVING = { obstacle: "keeps moving" };
const OUTSIDE = { obstacle: "cannot be scrolled into view" };

/**
 * Two frames also let the browser learn where the frames now are, by which it routes input.
 * @param {Element} element
 */
async function isAtRest(element) {
	const place = () => JSON.stringify(bounds(dom.box(element)));
	const before = place();

	await nextFrame();
	const between = place();
	await nextFrame();
	return before === between && between === place();
}

/** @param {number[]} point */
function elementAt([x, y]) {
	let element = Document.prototype.elementFromPoint.call(document, x, y);
	for (let root = element && shadowOf(element); root; root = shadowOf(element)) {
		const inner = root.elementFromPoint(x, y);
		if (!inner || Node.prototype.getRootNode.call(inner) !== root) break;
		element = inner;
	}
	return element;
}

/**
 * Whether a click on `hit` is one on `target`.
 * @param {Element | null} hit
 * @param {Element} target
 */
function reaches(hit, target) {
	for (const element of lineage(hit)) {
		if (element === target) return true;
		if (element instanceof HTMLLabelElement && element.control === target) return true;

		// A link in a label takes the click for itself.
		if (target instanceof HTMLInputElement && dom.matches(element, ":any-link")) return false;
	}
	if (!hit || ![...lineage(target)].includes(hit)) return false;

	// Slotted text counts as its host's, and a control's icon often leaves the pointer to the control.
	return Boolean(shadowOf(hit)) || WIDGET_ROLES.has(roleOf(hit));
}

/**
 * @param {Element | null} hit
 * @param {Element} target
 */
function coveredBy(hit, target) {
	if (!hit) return OUTSIDE;

	const around = new Set(lineage(target));
	if (around.has(hit))
		return { obstacle: `does not take the pointer, which goes to ${describe(hit)}` };

	const cover = [...lineage(hit)].filter((element) => !around.has(element));
	const whole = cover.findLast((element) => roleOf(element).endsWith("dialog")) ?? cover.at(-1);
	const within = whole && whole !== hit ? ` in ${describe(whole)}` : "";
	return { obstacle: `is covered by ${describe(hit)}${within}: close that, or act on it first` };
}

/** @param {number[]} point */
function aimed(point) {
	if (window !== top) return { point };
	const { x, y } = new DOMMatrix(topView().matrix).transformPoint({ x: point[0], y: point[1] });
	return { point, screen: [Math.floor(x), Math.floor(y)] };
}

/**
 * @param {Element} element
 * @param {AimRequest} request
 */
function bringIntoView(element, { purpose, attempt }) {
	const [box] = boxesOf(element);
	const isWhole = box && area(intersect(box, new Sight().around(element))) >= area(box) - 1;
	if (isWhole && attempt === 0 && purpose !== "scroll") return;

	// One with no box of its own cannot be scrolled to.
	const boxed = [...lineage(element)].find((outer) => dom.boxes(outer).length) ?? element;
	const isTall = purpose === "scroll" && dom.box(boxed).height > innerHeight;
	const turn = purpose === "scroll" ? 0 : Math.max(0, attempt - 1) % ALIGNMENTS.length;
	Element.prototype.scrollIntoView.call(boxed, {
		block: isTall ? "start" : ALIGNMENTS[turn],
		inline: attempt ? "center" : "nearest",
		behavior: "instant",
	});
}

/**
 * @param {AimRequest & {handle: number}} request
 * @returns {Promise<Aim>}
 */
async function aim(request) {
	const element = elementOf(request.handle);
	const face = faceOf(element);
	const isHidden = () => !boxesOf(face).length || getComputedStyle(face).visibility !== "visible";

	if (isHidden()) return { obstacle: "is not visible: open or show what holds it first" };
	if (request.purpose === "click" && dom.matches(element, ":disabled"))
		return { obstacle: "is disabled" };

	bringIntoView(face, request);
	if (!(await isAtRest(face)) && !request.is_last) return MOVING;
	elementOf(request.handle);

	const points = new Sight()
		.shownBoxes(face)
		.slice(0, 4)
		.flatMap(({ left, top, right, bottom }) =>
			SPOTS.map(([x, y]) => [left + (right - left) * x, top + (bottom - top) * y]),
		);
	if (!points.length) return OUTSIDE;
	if (request.purpose === "scroll") return aimed(points[0]);

	const point = points.find((candidate) => reaches(elementAt(candidate), element));
	return point ? aimed(point) : coveredBy(elementAt(points[0]), element);
}

/**
 * Takes a point of one of this document's frames.
 * @param {AimRequest & {frame: string, point: number[]}} request
 * @returns {Promise<Aim>}
 */
async function aimThrough(request) {
	const owner = [...descendants(document)].find((element) => frameIdOf(element) === request.frame);
	if (!(owner instanceof HTMLElement)) throw new Refusal("has gone", "stale_ref");
	if (!boxesOf(owner).length) return { obstacle: "is in a frame that is not visible" };
	if (!(await isAtRest(owner)) && !request.is_last) return MOVING;

	const { x, y } = frameMatrix(owner).transformPoint({ x: request.point[0], y: request.point[1] });
	const spot = { left: x, top: y, right: x + 1, bottom: y + 1 };
	if (request.purpose === "scroll") return aimed([x, y]);
	if (!area(intersect(spot, new Sight().around(owner)))) return OUTSIDE;

	const hit = elementAt([x, y]);
	return hit === owner ? aimed([x, y]) : coveredBy(hit, owner);
}

/**
 * Whether the pointer has arrived, and nothing has come between because of it.
 * @param {{handle: number, point: number[]}} request
 */
function checkPointer({ handle, point }) {
	const element = elementOf(handle);
	const hit = elementAt(point);

	// A bare :hover matches only links in quirks mode.
	const isHovered = hit !== null && dom.matches(hit, ":not(:not(:hover))");
	return { has_arrived: isHovered, ...(reaches(hit, element) ? {} : coveredBy(hit, element)) };
}
