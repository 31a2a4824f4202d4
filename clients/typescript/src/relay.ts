/** One TCP connection through the route `ports/N`, with `half_close`. */

import type { Socket } from "node:net";

import type { WebSocket } from "ws";

import { ConnectionLost } from "./errors.js";

const NORMAL_CLOSURE = 1000;
const END_OF_STREAM = Buffer.alloc(0);

/** Settles when the WebSocket closes. `tcp` has to allow half-open connections. */
export function relay(tcp: Socket, socket: WebSocket): Promise<void> {
  const onTcpClosed = () => {
    // After an orderly end the manager closes, once it has passed on the last byte.
    if (tcp.readableEnded && tcp.writableFinished) socket.resume();
    else socket.terminate();
  };

  socket.on("message", (data: Buffer) => {
    if (data.length === 0) tcp.end();
    else if (!tcp.write(data)) socket.pause();
  });
  tcp.on("drain", () => socket.resume());
  tcp.on("data", (data) => {
    tcp.pause();
    socket.send(data, () => tcp.resume());
  });
  tcp.on("close", onTcpClosed);

  // Either may have happened while the WebSocket was being opened.
  if (tcp.readableEnded) socket.send(END_OF_STREAM);
  else tcp.on("end", () => socket.send(END_OF_STREAM));
  if (tcp.destroyed) onTcpClosed();
  socket.resume();

  return new Promise((resolve, reject) => {
    socket.on("close", (status, reason) => {
      if (status === NORMAL_CLOSURE || tcp.destroyed) {
        tcp.destroySoon();
        return resolve();
      }
      tcp.resetAndDestroy();
      const why = reason.toString() || "the manager has gone";
      reject(new ConnectionLost(`A connection through a port failed: ${why}.`));
    });
  });
}
