// Runs in an isolated world, where the page cannot have replaced anything. Resolves once the page
// has loaded and has handed a frame to the compositor, to whether it has the keyboard.
(async () => {
	const event = (name) =>
		new Promise((resolve) => document.addEventListener(name, resolve, { once: true }));
	const frame = () => new Promise(requestAnimationFrame);

	while (!document.hidden && document.readyState !== "complete")
		await Promise.race([event("readystatechange"), event("visibilitychange")]);

	// A hidden page makes no frames. The second one does not begin until the first is drawn.
	if (!document.hidden) await Promise.race([frame().then(frame), event("visibilitychange")]);
	return document.hasFocus();
})();
