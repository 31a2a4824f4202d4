// Waiting for the page. In a sandbox that forbids scripts no callback is ever called, not even ours.

/** A frame that is out of sight draws nothing, and so is not awaited for longer than this. */
const FRAME_WAIT_MS = 100;

const runsScripts = () => !matchMedia("(scripting: none)").matches;

async function nextFrame() {
	if (!runsScripts()) return;
	await new Promise((resolve) => {
		requestAnimationFrame(resolve);
		setTimeout(resolve, FRAME_WAIT_MS);
	});
}

/** Lets the page's scripts take in what has happened. A timer would be slow in a tab at the back. */
async function nextTask() {
	if (!runsScripts()) return;
	const { port1, port2 } = new MessageChannel();
	await new Promise((resolve) => {
		port1.onmessage = resolve;
		port2.postMessage(null);
	});
	port1.close();
}
