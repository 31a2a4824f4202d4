// Runs in the page's own world, since that is where the value is. Resolves to the value's JSON in
// an array, or to null if that would be longer or have more values than allowed.
/**
 * @param {unknown} promised
 * @param {number} lengthMax
 * @param {number} valuesMax
 * @param {number} depthMax
 */
async (promised, lengthMax, valuesMax, depthMax) => {
	/** @type {unknown[]} */
	const ancestors = [];
	let json = "";
	let values = 0;

	/** @param {string} text */
	const quote = (text) =>
		JSON.stringify(text.slice(0, lengthMax + 1).replace(/\p{Surrogate}/gu, "\ufffd"));

	/** @param {any} value */
	const simplifyPrimitive = (value) => {
		if (value === undefined || value === null) return null;
		if (typeof value === "number") return isFinite(value) ? value : String(value);
		return typeof value === "boolean" || typeof value === "object" ? value : String(value);
	};

	/**
	 * What JSON has no form for becomes the nearest thing that it has.
	 * @param {any} value
	 */
	const simplify = (value) => {
		if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
		if (value.window === value) return "[Window]";
		if (value instanceof Error || value instanceof RegExp) return String(value);
		if (value instanceof Document) return value.documentElement?.outerHTML;
		if (value instanceof Node) return "outerHTML" in value ? value.outerHTML : value.nodeValue;
		if (typeof value.toJSON === "function") return value.toJSON();
		return value.valueOf?.() ?? value;
	};

	const isFull = () => json.length > lengthMax || values > valuesMax;

	/** @param {Iterable<unknown>} list */
	const writeList = (list) => {
		let comma = "";

		json += "[";
		for (const entry of list) {
			if (isFull()) break;
			json += comma;
			write(entry);
			comma = ",";
		}
		json += "]";
	};

	/** @param {Record<string, unknown>} object */
	const writeObject = (object) => {
		let comma = "";

		json += "{";
		for (const name of Object.keys(object)) {
			if (isFull()) break;
			const member = object[name];
			if (member === undefined) continue;
			json += comma + quote(name.replaceAll("\0", "\ufffd")) + ":";
			write(member);
			comma = ",";
		}
		json += "}";
	};

	/** @param {unknown} original */
	const write = (original) => {
		const value = simplifyPrimitive(simplify(original));

		values++;
		if (typeof value === "string") json += quote(value);
		else if (typeof value === "number" && Math.abs(value) >= 2 ** 63) json += value.toExponential();
		else if (typeof value !== "object" || value === null) json += String(value);
		else if (ancestors.includes(original)) json += quote("[circular]");
		else if (ancestors.length === depthMax) json += quote("[too deep]");
		else {
			ancestors.push(original);
			if (Symbol.iterator in value) writeList(value);
			else writeObject(value);
			ancestors.pop();
		}
	};

	writeList([await promised]);
	return isFull() ? null : json;
};
