// Where things are: in this frame's viewport, in its parent's, and on the screen.

/** @typedef {{left: number, top: number, right: number, bottom: number}} Box */

/**
 * How a frame lies on the screen. Its parent works that out, and the page worker passes it on.
 * @typedef {object} View
 * @property {number[]} matrix From the frame's viewport to the screen.
 * @property {Box} clip The part of the screen where the frame shows.
 */

/** A window's frame is no wider. What else lies beside the page is a panel on its right. */
const WINDOW_BORDER_MAX = 16;

/** @type {(a: Box, b: Box) => Box} */
const intersect = (a, b) => ({
	left: Math.max(a.left, b.left),
	top: Math.max(a.top, b.top),
	right: Math.min(a.right, b.right),
	bottom: Math.min(a.bottom, b.bottom),
});

/** @param {Box} box */
const area = (box) => Math.max(0, box.right - box.left) * Math.max(0, box.bottom - box.top);

/**
 * @param {DOMMatrix} matrix
 * @param {Box} box
 * @returns {Box}
 */
function transformBox(matrix, { left, top, right, bottom }) {
	const corners = [left, right].flatMap((x) =>
		[top, bottom].map((y) => matrix.transformPoint({ x, y })),
	);
	const [xs, ys] = [corners.map(({ x }) => x), corners.map(({ y }) => y)];
	return {
		left: Math.min(...xs),
		top: Math.min(...ys),
		right: Math.max(...xs),
		bottom: Math.max(...ys),
	};
}

/** Without the scroll bars. */
function viewportBox() {
	const { width, height } = visualViewport?.scale === 1 ? visualViewport : { width: 0, height: 0 };
	return { left: 0, top: 0, right: width || innerWidth, bottom: height || innerHeight };
}

/**
 * The main frame's. The page lies at the bottom of its window, inside an even border.
 * @returns {View}
 */
function topView() {
	const zoom = devicePixelRatio;
	const beside = Math.round((outerWidth - innerWidth * zoom) / 2);
	const border = beside > 0 && beside <= WINDOW_BORDER_MAX ? beside : 0;
	const above = Math.max(0, Math.round(outerHeight - innerHeight * zoom - border));
	const matrix = [zoom, 0, 0, zoom, screenX + border, screenY + above];
	const display = { left: 0, top: 0, right: screen.width, bottom: screen.height };
	return { matrix, clip: intersect(display, transformBox(new DOMMatrix(matrix), viewportBox())) };
}

/**
 * How an element's own style turns and scales it.
 * @param {CSSStyleDeclaration} style
 */
function ownTransform({ rotate, scale, transform }) {
	const [x, y = x] = scale.split(" ");
	const steps = [
		rotate === "none" || rotate.includes(" ") ? "" : `rotate(${rotate})`,
		scale === "none" ? "" : `scale(${x}, ${y})`,
		transform === "none" ? "" : transform,
	];
	const { a, b, c, d } = new DOMMatrix(steps.join(" ").trim());
	return new DOMMatrix([a, b, c, d, 0, 0]);
}

/**
 * From the viewport of the frame that an element holds to ours. The styles give all but the
 * translation, and that follows from the middle of the element, which is the middle of its bounds.
 * @param {HTMLElement} owner
 */
function frameMatrix(owner) {
	const linear = new DOMMatrix().scale(owner.currentCSSZoom ?? 1);
	for (const element of lineage(owner)) {
		linear.preMultiplySelf(ownTransform(getComputedStyle(element)));
		if (dom.matches(element, ":modal, :popover-open")) break;
	}
	const { x, y, width, height } = dom.box(owner);
	const { paddingLeft, paddingTop } = getComputedStyle(owner);
	return new DOMMatrix()
		.translate(x + width / 2, y + height / 2)
		.multiply(linear)
		.translate(
			owner.clientLeft + parseFloat(paddingLeft) - owner.offsetWidth / 2,
			owner.clientTop + parseFloat(paddingTop) - owner.offsetHeight / 2,
		);
}

/** What shows of this frame's elements, for as long as nothing moves. */
class Sight {
	/** @type {Map<Element, Box>} */
	#inside = new Map();

	/** @param {View} [view] Without it, the frame is taken to show whole. */
	constructor(view) {
		this.toScreen = new DOMMatrix(view?.matrix);
		this.viewport = viewportBox();
		if (view) {
			const shown = area(view.clip) && transformBox(this.toScreen.inverse(), view.clip);
			this.viewport = shown ? intersect(this.viewport, shown) : new DOMRect();
		}
	}

	/**
	 * The part of the viewport in which an element's contents can show.
	 * @param {Element | null} element
	 * @returns {Box}
	 */
	inside(element) {
		if (!element || element === dom.body(document) || element === dom.documentElement(document))
			return this.viewport;

		let clip = this.#inside.get(element);
		if (clip) return clip;

		const style = getComputedStyle(element);
		clip = this.around(element, style);
		if (style.overflow !== "visible" && !isInline(style)) {
			const { left, top, right, bottom } = dom.box(element);
			if (style.overflowX !== "visible") clip = intersect(clip, { ...bounds(clip), left, right });
			if (style.overflowY !== "visible") clip = intersect(clip, { ...bounds(clip), top, bottom });
		}
		this.#inside.set(element, clip);
		return clip;
	}

	/**
	 * The same for the element itself. A positioned one escapes from some of those around it.
	 * @param {Element} element
	 */
	around(element, style = getComputedStyle(element)) {
		const position = style.position;
		if (position === "fixed" || (position === "absolute" && dom.matches(element, ":modal")))
			return this.viewport;
		if (position !== "absolute") return this.inside(drawnParent(element));

		for (const outer of lineage(drawnParent(element))) {
			const { position, transform } = getComputedStyle(outer);
			if (position !== "static" || transform !== "none") return this.inside(outer);
		}
		return this.viewport;
	}

	/**
	 * The parts of an element that show, the largest first. A link has one for each of its lines.
	 * @param {Element} element
	 */
	shownBoxes(element) {
		const clip = this.around(element);
		const boxes = boxesOf(element).map((box) => intersect(box, clip));
		return boxes.filter(area).sort((a, b) => area(b) - area(a));
	}

	/**
	 * @param {Element} owner
	 * @returns {View}
	 */
	viewInto(owner) {
		const { a, b, c, d, e, f } = this.toScreen.multiply(
			frameMatrix(/** @type {HTMLElement} */ (owner)),
		);
		const [shown] = this.shownBoxes(owner);
		const clip = shown ? transformBox(this.toScreen, shown) : bounds(new DOMRect());
		return { matrix: [a, b, c, d, e, f].map((number) => number || 0), clip };
	}
}

/** @type {(box: Box) => Box} A plain copy, which a DOMRect is not. */
const bounds = ({ left, top, right, bottom }) => ({ left, top, right, bottom });

/**
 * Those of its contents if it has none of its own, as with `display: contents` or around a float.
 * @param {Element} element
 * @returns {Box[]}
 */
function boxesOf(element) {
	const own = dom.boxes(element).filter(area);
	const style = own.length ? undefined : getComputedStyle(element);
	if (!style || style.display === "none" || style.overflow !== "visible") return own;

	const range = new Range();
	range.selectNodeContents(shadowOf(element) ?? element);
	return [...range.getClientRects()].filter(area);
}

/**
 * What a person clicks for an element. Pages hide a check box or a file input, and style its label.
 * @param {Element} element
 */
function faceOf(element) {
	if (!(element instanceof HTMLInputElement)) return element;
	const isTiny = area(dom.box(element)) <= 4 || dom.box(element).right + scrollX < 0;
	const isHidden = isTiny || getComputedStyle(element).visibility !== "visible";
	return (isHidden && labelsOf(element).find((label) => boxesOf(label).length)) || element;
}
