/** Opens WebSockets to the manager, and waits for one that has gone to come back. */

import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

import { WebSocket } from "ws";

import { type Endpoint, findEndpoint, type Options } from "./endpoint.js";
import { NoManager } from "./errors.js";
import { noManager, refusal } from "./refusal.js";

const HANDSHAKE_MS = 10_000;
const RECONNECT_MS = 15_000;
const RETRY_FIRST_MS = 20;
const RETRY_MAX_MS = 500;
/** After this much silence, TCP asks whether the other machine is still there. */
const KEEPALIVE_MS = 30_000;

/** An open WebSocket. It is paused, so that no message comes before its owner listens. */
export interface Link {
  socket: WebSocket;
  tcp: Socket;
}

function openLink(endpoint: Endpoint, path: string): Promise<Link> {
  const socket = new WebSocket(endpoint.url.replace(/^http/, "ws") + path, {
    headers: { authorization: `Bearer ${endpoint.token}` },
    ca: endpoint.ca,
    handshakeTimeout: HANDSHAKE_MS,
    perMessageDeflate: false,
  });

  return new Promise((resolve, reject) => {
    socket.on("error", (cause) => reject(noManager(endpoint.url, cause)));
    socket.once("unexpected-response", (_, response) => {
      void refusal(endpoint, path, response)
        .then(reject)
        .finally(() => socket.terminate());
    });
    socket.once("upgrade", ({ socket: tcp }) => {
      socket.once("open", () => {
        socket.pause();
        resolve({ socket, tcp: tcp.setKeepAlive(true, KEEPALIVE_MS) });
      });
    });
  });
}

export class Dialer {
  readonly #options: Options;
  #hasConnected = false;

  constructor(options: Options) {
    this.#options = options;
  }

  get url(): string {
    return findEndpoint(this.#options).url;
  }

  /**
   * Runs `attempt` until it throws anything but NoManager, which means that nothing was sent. The
   * manager is looked for each time, since the next one may have another port.
   */
  async reach<T>(attempt: (endpoint: Endpoint) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const patience = this.#hasConnected ? (this.#options.reconnectMs ?? RECONNECT_MS) : 0;
    const deadline = performance.now() + patience;

    for (let pause = RETRY_FIRST_MS; ; pause = Math.min(2 * pause, RETRY_MAX_MS)) {
      signal?.throwIfAborted();
      try {
        const result = await attempt(findEndpoint(this.#options));
        this.#hasConnected = true;
        return result;
      } catch (error) {
        if (!(error instanceof NoManager) || performance.now() >= deadline) throw error;
      }
      await sleep(pause);
    }
  }

  open(path: string, signal?: AbortSignal): Promise<Link> {
    return this.reach((endpoint) => openLink(endpoint, path), signal);
  }
}
