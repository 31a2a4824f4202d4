// Takes turns between the package and a raw WebSocket, and prints the milliseconds of each step.

import assert from "node:assert";
import { once } from "node:events";

import { Deskbox } from "deskbox";
import { WebSocket } from "ws";

const WARM_UP_ROUNDS = 5;

const [id, text, rounds] = process.argv.slice(2);
const params = JSON.parse(text);
const box = await new Deskbox().session(id);
const socket = new WebSocket(`${process.env.DESKBOX_URL}/v1/sessions/${id}/rpc`, {
  headers: { authorization: `Bearer ${process.env.DESKBOX_TOKEN}` },
  perMessageDeflate: false,
});
await once(socket, "open");

// The peer's frame is made once, and its answer is not even parsed.
const request = Buffer.from(`....{"jsonrpc":"2.0","id":1,"method":"step","params":${text}}`);
request.writeUInt32BE(request.length - 4);

async function rawStep() {
  socket.send(request);
  const [frame] = await once(socket, "message");
  return { data: frame.subarray(4 + frame.readUInt32BE()) };
}

const steps = [() => box.step(params), rawStep];
const times = steps.map(() => []);
for (let round = -WARM_UP_ROUNDS; round < Number(rounds); round++) {
  for (const side of round % 2 ? [0, 1] : [1, 0]) {
    const start = performance.now();
    const { data } = await steps[side]();
    if (round >= 0) times[side].push(performance.now() - start);
    assert(data.length > 0);
  }
}
socket.close();
console.log(JSON.stringify(times));
