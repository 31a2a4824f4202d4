// What the page worker calls. The files of this folder are joined into one function, which runs
// once for each document, in a world that the page's scripts cannot reach, and returns `entry`.

/** @type {Record<string, (request: any) => object | Promise<object>>} */
const JOBS = {
	read,
	text: readText,
	find: findMatches,
	aim,
	aimThrough,
	checkPointer,
	fill,
	describeUpload,
};

const SURVEYING_JOBS = wordSet("read text find");

const entry = {
	/**
	 * @param {string} job
	 * @param {object} request
	 * @param {boolean} maySurvey
	 */
	async run(job, request, maySurvey) {
		if (!dom.defaultView(document)) return { is_gone: true };
		if (maySurvey && SURVEYING_JOBS.has(job) && findSuspects()) return { wants_survey: true };
		try {
			return await JOBS[job](request);
		} catch (error) {
			if (!(error instanceof Refusal)) throw error;
			return { refusal: error.kind, message: shorten(error.message, 600) };
		}
	},
	suspects: () => suspects,
	learn,
	fileInputOf,
};
