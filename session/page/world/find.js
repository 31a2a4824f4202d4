// browser.find: ranks the tree's items against a few words.

/** How much of a long text is searched. */
const SEARCHED_TEXT_MAX = 5000;

/** Where pages say what an element is for, beside its name. */
const HINT_ATTRIBUTES = "placeholder title name id class type autocomplete href data-testid".split(" ");

/** What a word of the query is worth, by where it is found. */
const WORTH = { name: 1, kind: 0.7, hint: 0.55, context: 0.3 };

/** The share of that for a word that is only like it. */
const LIKENESS = { synonym: 0.7, prefix: 0.6 };

/**
 * @typedef {object} Term
 * @property {string} word
 * @property {string[]} synonyms
 * @property {Set<string> | undefined} roles
 * @property {number} weight
 */

/**
 * @param {string} query
 * @returns {Term[]}
 */
function termsOf(query) {
	const words = [...new Set(wordsOf(query))];
	const telling = words.filter((word) => !FILLER_WORDS.has(word));

	return (telling.length ? telling : words).map((word) => {
		const isRole = [WIDGET_ROLES, PLACE_ROLES, OTHER_ROLES].some((roles) => roles.has(word));
		const roles = KIND_WORDS.get(word) ?? (isRole ? new Set([word]) : undefined);
		const synonyms = SYNONYMS.flatMap((group) => (group.has(word) ? [...group] : []));
		return { word, synonyms, roles, weight: roles && !synonyms.length ? 0.8 : 1 };
	});
}

/**
 * @param {Term} term
 * @param {string[]} words
 */
function likeness({ word, synonyms }, words) {
	if (words.includes(word)) return 1;
	if (synonyms.some((synonym) => words.includes(synonym))) return LIKENESS.synonym;
	const isPrefix = word.length >= 3 && words.some((other) => other.startsWith(word));
	return isPrefix ? LIKENESS.prefix : 0;
}

/** @param {Element} element */
function hintsOf(element) {
	const hints = HINT_ATTRIBUTES.map((name) => dom.attribute(element, name)?.slice(0, NAME_MAX));
	const text = hints.join(" ").replace(/(?<=[a-z])(?=[A-Z])/g, " ");
	return wordsOf(`${text} ${shownValue(element).slice(0, VALUE_MAX)}`);
}

/**
 * 0 for an item that does not match.
 * @param {Term[]} terms
 * @param {Item} item
 * @param {string} name
 * @param {string[]} context The words of the row, form or dialog that it is in.
 */
function scoreOf(terms, { element, role, isUsable }, name, context) {
	const words = wordsOf(name);
	const hints = isUsable || PLACE_ROLES.has(role) ? hintsOf(element) : [];
	const wantsWords = terms.some((term) => !term.roles || term.synonyms.length);
	let [score, named, isRelevant] = [0, 0, false];

	for (const term of terms) {
		const isKind = term.roles?.has(role) || term.word === role;
		const isOnlyKind = term.roles && !term.synonyms.length;
		const inName = likeness(term, words);
		const own = Math.max(
			inName * (isOnlyKind && wantsWords ? WORTH.hint : WORTH.name),
			isKind ? WORTH.kind : 0,
			isOnlyKind ? 0 : likeness(term, hints) * WORTH.hint,
		);
		const around = isOnlyKind ? 0 : likeness(term, context) * WORTH.context;

		score += term.weight * Math.max(own, around);
		named += inName;
		isRelevant ||= own > 0 && !(isOnlyKind && wantsWords);
		isRelevant ||= around > 0 && terms.some(({ roles }) => roles?.has(role));
	}
	if (!isRelevant) return 0;

	// Of two that match as much, the one whose name says nothing else is meant, or the control.
	const telling = words.filter((word) => !FILLER_WORDS.has(word)).length;
	return score + 0.2 * Math.min(1, named / (telling || 1)) + (isUsable ? 0.15 : 0);
}

/** @typedef {{item: Item, name: string, score: number}} Candidate */

const CONTEXT_ROLES = wordSet("row listitem article");

/**
 * @param {Term[]} terms
 * @param {Item[]} items
 * @param {string[]} context
 * @param {string} said The name of their parent.
 * @returns {Generator<Candidate>}
 */
function* candidates(terms, items, context, said) {
	for (const [index, item] of items.entries()) {
		const { element, role, children } = item;
		const isText = role === "text";
		const name = isText ? oneLine(item.text).slice(0, SEARCHED_TEXT_MAX) : nameOf(element, role);
		const isLabel =
			isText && dom.matches(element, "label[for], label:has(input, select, textarea)");
		if (isLabel || (isText && said.includes(name))) continue;

		// A field with no label is known by the text before it.
		const before = item.isUsable && !name ? (items[index - 1]?.text.slice(-NAME_MAX) ?? "") : "";
		const near = before ? [...wordsOf(before), ...context] : context;
		yield { item, name, score: scoreOf(terms, item, name, near) };

		if (!children.length) continue;
		const about = CONTEXT_ROLES.has(role) ? textAround(item) : `${name} ${role}`;
		yield* candidates(terms, children, [...wordsOf(about), ...context].slice(0, 200), name);
	}
}

/** @type {(item: Item) => string} */
const textAround = (item) =>
	(item.text || item.children.slice(0, 20).map(textAround).join(" ")).slice(0, NAME_MAX);

/**
 * The part of a long text that has the first of the terms in it.
 * @param {string} text
 * @param {Term[]} terms
 */
function excerpt(text, terms) {
	const places = terms.map(({ word }) => text.toLowerCase().indexOf(word));
	const start = (places.find((place) => place >= 0) ?? 0) - NAME_MAX / 4;
	return shorten(text.length > NAME_MAX && start > 0 ? `…${text.slice(start)}` : text, NAME_MAX);
}

/**
 * The whole pixels of the screen that an element shows in, or else where it would be.
 * @param {Sight} sight
 * @param {Element} element
 */
function placeOf(sight, element) {
	const face = faceOf(element);
	const [shown] = sight.shownBoxes(face);
	const box = transformBox(sight.toScreen, shown ?? dom.box(face));
	const [x, y] = [Math.ceil(box.left), Math.ceil(box.top)];
	const size = [Math.floor(box.right) - x, Math.floor(box.bottom) - y];
	const rect = [x, y, ...size.map((side) => Math.max(1, side))];
	return {
		rect: rect.map((number) => Math.max(-1e9, Math.min(1e9, number)) || 0),
		visible: Boolean(shown) && !dom.hidden(document),
	};
}

/** @param {{query: string, limit: number, view?: View}} request */
function findMatches({ query, limit, view }) {
	const terms = termsOf(query);
	const sight = new Sight(view ?? topView());
	const all = [...candidates(terms, new Tree(dom.documentElement(document)).items, [], "")];

	const matches = all
		.filter(({ score }) => score > 0)
		.map(({ item, name, score }) => {
			const isShown = sight.shownBoxes(faceOf(item.element)).length > 0;
			return { item, name, score: score + (isShown ? 0.05 : 0) };
		})
		.sort((a, b) => b.score - a.score)
		.slice(0, limit)
		.map(({ item: { element, role }, name, score }) => ({
			handle: handleOf(element),
			score,
			role,
			name: withoutMarks(excerpt(name, terms)),
			...placeOf(sight, element),
		}));
	const frames = all.flatMap(({ item: { element, role } }) => {
		const frame = role === "iframe" && frameIdOf(element);
		return frame ? { frame, request: { query, limit, view: sight.viewInto(element) } } : [];
	});
	return { parts: [...matches, ...frames] };
}
