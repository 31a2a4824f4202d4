// The words of a query: which say what an element is, which mean the same, and which say nothing.

const FILLER_WORDS = stemSet(`a an the to for of in on at with that which and or is it this my me
	find element labelled labeled called named says saying containing`);

const FIELD_ROLES = "textbox searchbox combobox spinbutton";

/** For each word that names a kind of element, the roles that it can mean. */
const KIND_WORDS = new Map(
	Object.entries({
		"button btn": "button clickable",
		"link anchor hyperlink": "link",
		"field input textbox textarea textfield editor": FIELD_ROLES,
		box: `${FIELD_ROLES} checkbox`,
		bar: "searchbox textbox combobox toolbar navigation menubar progressbar",
		"checkbox check tick": "checkbox switch menuitemcheckbox",
		"toggle switch": "switch checkbox button",
		"dropdown select selector picker combo": "combobox listbox",
		"option choice": "option radio menuitemradio",
		menu: "menu menubar navigation combobox menuitem",
		item: "listitem menuitem treeitem option",
		"slider range": "slider",
		"image picture photo logo": "img",
		icon: "img button link clickable",
		"heading header title headline": "heading columnheader banner",
		"dialog modal popup": "dialog alertdialog",
		"nav navbar": "navigation",
		sidebar: "complementary",
		footer: "contentinfo",
		"table grid": "table grid treegrid",
		frame: "iframe",
		canvas: "canvas",
		"text label paragraph": "text textbox",
		"message error warning": "alert status",
		search: "searchbox search",
	}).flatMap(([words, roles]) => [...stemSet(words)].map((word) => [word, wordSet(roles)])),
);

/** Phrases that are one word, however they are written. */
const COMPOUNDS =
	/\b(?:(?:log|sign) (?:in|on|out|up)|check (?:box|out)|drop down|e mail|user name|text (?:box|area))\b/g;

const SYNONYMS = [
	"login signin logon",
	"logout signout",
	"signup register join",
	"search find query lookup",
	"submit send go",
	"close dismiss cancel",
	"accept agree allow ok",
	"reject decline deny refuse",
	"delete remove trash",
	"next continue forward",
	"previous prev back",
	"cart basket bag",
	"buy purchase checkout order",
	"setting preference option",
	"email mail",
	"phone telephone tel mobile",
	"password passphrase passwd pwd",
	"username user",
	"upload attach file",
	"edit change modify",
	"add create new",
	"zip postcode postal",
	"quantity qty amount",
].map(stemSet);

/** @type {Intl.Segmenter | undefined} */
let segmenter;

/** @param {string} word */
function singular(word) {
	if (word.length <= 3) return word;
	return word
		.replace(/(?<!calor|cook|hood|mov|self)ies$/, "y")
		.replace(/(?<=x|ch|sh|ss)es$|(?<![su])s$/, "");
}

/**
 * The words as wordsOf gives them, which makes "thi" of "this".
 * @param {string} text
 */
function stemSet(text) {
	return new Set([...wordSet(text)].map(singular));
}

/**
 * In lower case, without accents and in the singular.
 * @param {string} text
 */
function wordsOf(text) {
	const plain = text
		.normalize("NFKD")
		.replace(/[\u0300-\u036f]/g, "")
		.toLowerCase()
		.replace(/[^\p{L}\p{N}\p{M}\p{S}]+|[$=<>|]/gu, " ")
		.replace(COMPOUNDS, (phrase) => phrase.replace(" ", ""));

	// The segmenter is slow, and needed only where words have no spaces between them.
	if (!/[\u0e00-\u0eff\u3040-\u9fff]/.test(plain))
		return plain.split(" ").filter(Boolean).map(singular);
	segmenter ??= new Intl.Segmenter(undefined, { granularity: "word" });
	const words = [...segmenter.segment(plain)].map(({ segment }) => segment.trim());
	return words.filter(Boolean).map(singular);
}
