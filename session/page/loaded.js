// Runs in an isolated world, where the page cannot have replaced anything. Resolves once the page
// has loaded and has handed a frame to the compositor, to whether it has the keyboard.
(async () => {
	/** @param {string} name */
	const event = (name) =>
		new Promise((resolve) => document.addEventListener(name, resolve, { once: true }));
	const frame = () => new Promise(requestAnimationFrame);

	while (!document.hidden && document.readyState !== "complete")
		await Promise.race([event("readystatechange"), event("visibilitychange")]);

	// The second frame does not begin until the first is drawn. A hidden page makes none.
	const twoFrames = () =>
		document.hidden || Promise.race([frame().then(frame), event("visibilitychange")]);
	const start = performance.now();
	await twoFrames();

	// On a machine that is too busy to keep up, a frame also takes longer to reach the screen.
	if (performance.now() - start > 40) await twoFrames();
	return document.hasFocus();
})();
