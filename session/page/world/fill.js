// browser.fill, and the page's side of browser.upload.
//
// React notices a new value by wrapping the field's `value` in the page's world. A value that is
// set from this world goes past that wrapper, as typing does, and so the event counts as a change.

/** @typedef {string | number | boolean | string[]} FillValue */

const FORMATS = new Map(
	Object.entries({
		number: "a number",
		range: "a number",
		date: "a date such as 2030-12-31",
		time: "a time such as 23:59",
		"datetime-local": "a date and time such as 2030-12-31T23:59",
		month: "a month such as 2030-12",
		week: "a week such as 2030-W52",
		color: "a colour such as #ff8800",
	}),
);

const CHECKABLE_ROLES = wordSet("checkbox radio switch menuitemcheckbox menuitemradio");

/**
 * @param {Element} element
 * @param {InputEventInit} [input]
 */
function announce(element, input) {
	dom.dispatch(element, new InputEvent("input", { bubbles: true, composed: true, ...input }));
	dom.dispatch(element, new Event("change", { bubbles: true }));
}

/** @param {FillValue} value */
function asText(value) {
	if (Array.isArray(value)) throw new Refusal("takes one value, not a list");
	return String(value);
}

/**
 * Refuses what the field would drop or alter, before the field has lost what it holds.
 * @param {HTMLInputElement} input
 * @param {string} text
 */
function checkFormat(input, text) {
	const format = FORMATS.get(input.type);
	if (!format) {
		if (/[\r\n]/.test(text)) throw new Refusal("holds one line, and the value has a line break");
		return;
	}
	const trial = /** @type {HTMLInputElement} */ (input.cloneNode());
	trial.value = text;

	if (input.type === "range" && (!text || Number(trial.value) !== Number(text))) {
		const [min, max, step] = [input.min || 0, input.max || 100, input.step || 1].map(Number);
		throw new Refusal(`takes a number from ${min} to ${max}${step ? ` in steps of ${step}` : ""}`);
	}
	const isKept = input.type === "color" ? trial.value === text.toLowerCase() : trial.value || !text;
	if (!isKept) throw new Refusal(`takes ${format}`);
}

/**
 * @param {HTMLInputElement | HTMLTextAreaElement} field
 * @param {string} given
 */
function fillField(field, given) {
	const text = FORMATS.has(field.type) ? given.trim() : given;

	if (field.type === "file" && text) throw new Refusal("is a file input: use browser.upload");
	if (field.readOnly) throw new Refusal("is read-only");
	if (field instanceof HTMLInputElement) checkFormat(field, text);
	if (!FORMATS.has(field.type) && field.maxLength >= 0 && text.length > field.maxLength)
		throw new Refusal(`takes at most ${field.maxLength} characters, not ${text.length}`);

	// Remembers a password field, whose type the page may change once it has the focus.
	isSecret(field);
	field.focus();
	field.value = text;
	announce(field, { inputType: "insertReplacementText", data: text });
}

/**
 * @param {HTMLSelectElement} select
 * @param {string} text
 */
function optionFor(select, text) {
	const options = [...select.options];
	const folded = oneLine(text).toLowerCase();
	const option =
		options.find(({ label }) => label === text) ??
		options.find(({ value }) => value === text) ??
		options.find(({ label, value }) =>
			[label, value].some((name) => oneLine(name).toLowerCase() === folded),
		);
	const wanted = quote(shorten(text, 80));

	if (!option) throw new Refusal(`has no option ${wanted}, only ${optionList(select)}`);
	if (option.matches(":disabled")) throw new Refusal(`has the option ${wanted} disabled`);
	return option;
}

/**
 * @param {HTMLSelectElement} select
 * @param {FillValue} value
 */
function fillSelect(select, value) {
	const texts = select.multiple && Array.isArray(value) ? value : [asText(value)];
	const chosen = texts.map((text) => optionFor(select, text));

	select.focus();
	select.selectedIndex = -1;
	for (const option of chosen) option.selected = true;
	announce(select);
}

/**
 * @param {HTMLElement} element
 * @param {FillValue} value
 */
async function fillCheckable(element, value) {
	const word = asText(value).trim().toLowerCase();
	const isOn = ["true", "1", "on", "yes", "checked"].includes(word);
	if (!isOn && !["false", "0", "off", "no", "unchecked"].includes(word))
		throw new Refusal("takes true or false");

	const isDone = () => checkedState(element) === String(isOn);
	if (isDone()) return;
	if (!isOn && roleOf(element).endsWith("radio"))
		throw new Refusal("is a radio button: fill another of its group with true");

	// From "mixed", the first click may lead to either state.
	for (let clicks = checkedState(element) === "mixed" ? 2 : 1; clicks && !isDone(); clicks--) {
		HTMLElement.prototype.focus.call(element);
		HTMLElement.prototype.click.call(element);
		await nextTask();
		if (!isDone()) await nextFrame();
	}
	if (!isDone() && dom.isConnected(element))
		throw new Refusal(`was clicked, but the page left it ${isOn ? "unchecked" : "checked"}`);
}

/**
 * Editors keep a model of their own, and either act on beforeinput or follow the browser's edit.
 * @param {HTMLElement} element
 * @param {string} text
 */
async function fillEditable(element, text) {
	const select = () => getSelection()?.selectAllChildren(element);
	const inputType = text ? "insertText" : "deleteContentBackward";
	const init = { inputType, data: text || null, bubbles: true, cancelable: true, composed: true };

	HTMLElement.prototype.focus.call(element);
	select();
	await nextTask();
	if (!dom.dispatch(element, new InputEvent("beforeinput", init))) return;

	// The edit goes where the selection is, and the page may have moved that meanwhile.
	select();
	if (!Document.prototype.execCommand.call(document, text ? "insertText" : "delete", false, text))
		throw new Refusal("did not take the text: click it, and use keyboard.type");
}

/**
 * The element if it fits, or else the control that it labels, or the only one inside it that fits.
 * @param {Element} element
 * @param {string} selector
 */
function controlFor(element, selector) {
	const control = element instanceof HTMLLabelElement ? (element.control ?? element) : element;
	if (dom.matches(control, selector)) return control;
	const inner = [...descendants(element)].filter((other) => dom.matches(other, selector));
	return inner.length === 1 ? inner[0] : undefined;
}

/**
 * What lies behind a modal dialog cannot get the focus, and a page expects no input from it.
 * @param {Element} element
 */
function checkNotBehindModal(element) {
	/** @param {Element} other */
	const isModal = (other) => other instanceof HTMLDialogElement && other.matches(":modal");
	if ([...lineage(element)].some(isModal)) return;

	const modal = [...descendants(document)].find(isModal);
	if (modal) throw new Refusal(`is behind ${describe(modal)}: close that, or act on it first`);
}

/** @param {Element} element */
function editedText(element) {
	const prose = new Prose(VALUE_MAX);
	prose.visit(element, 0);
	return prose.draft
		.parts()
		.filter((part) => typeof part === "string")
		.join("");
}

/** @param {{handle: number, value: FillValue}} request */
async function fill({ handle, value }) {
	const named = elementOf(handle);
	const fields = `textarea, select, :read-write,
		input:not([type=hidden], [type=button], [type=submit], [type=reset], [type=image])`;
	const element = CHECKABLE_ROLES.has(roleOf(named)) ? named : controlFor(named, fields);

	if (!(element instanceof HTMLElement))
		throw new Refusal(`is ${describe(named)}, which takes no value: use browser.click`);
	if (dom.matches(element, ":disabled, [aria-disabled=true]")) throw new Refusal("is disabled");
	checkNotBehindModal(element);

	if (CHECKABLE_ROLES.has(roleOf(element))) {
		await fillCheckable(element, value);
		return { value: checkedState(element) };
	}
	if (element instanceof HTMLSelectElement) fillSelect(element, value);
	else if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)
		fillField(element, asText(value));
	else await fillEditable(element, asText(value));

	await nextTask();
	const held = dom.isContentEditable(element) ? editedText(element) : shownValue(element);
	return { value: shorten(held, VALUE_MAX) };
}

/**
 * The file input that an element is or stands for, if that can be told without a click.
 * @param {number} handle
 */
function fileInputOf(handle) {
	const input = controlFor(elementOf(handle), "input[type=file i]");
	return input instanceof HTMLInputElement ? input : undefined;
}

/** @param {{handle: number}} request */
function describeUpload({ handle }) {
	const element = elementOf(handle);
	const input = fileInputOf(handle);

	if (input?.matches(":disabled")) throw new Refusal("is disabled");
	if (input) return { is_input: true, multiple: input.multiple, directory: input.webkitdirectory };

	// A click on these would do something else, such as leave the page.
	const role = roleOf(element);
	const leadsAway = element instanceof HTMLAnchorElement && !/^(#|$)/.test(shortHref(element));
	if (leadsAway || (WIDGET_ROLES.has(role) && !["button", "link", "menuitem"].includes(role)))
		throw new Refusal(`is ${describe(element)}, and not a file input or a button that opens one`);
	return { is_input: false };
}
