/** JSON-RPC on one WebSocket. It keeps Node running only while something waits for it. */

import { ALWAYS_HAS_DATA } from "./api.js";
import type { Link } from "./dialer.js";
import { ConnectionLost, Forbidden, fromWire } from "./errors.js";
import { decodeMessage, encodeRequest, type Fields, type Message } from "./frame.js";

const CLOSED_FOR_TICKET = 1008;

interface Pending {
  method: string;
  resolve: (result: Fields) => void;
  reject: (error: unknown) => void;
}

export class Connection {
  onNotification?: (message: Message) => void;
  onClose?: () => void;

  readonly #link: Link;
  readonly #pending = new Map<number, Pending>();
  #lastId = 0;
  #isHeld = false;

  constructor(link: Link) {
    this.#link = link;
    link.socket.on("message", (frame: Buffer, isBinary) => this.#onMessage(frame, isBinary));
    link.socket.on("close", (code, reason) => this.#onClosed(code, reason.toString()));
    link.socket.resume();
    this.#updateRef();
  }

  get isOpen(): boolean {
    return this.#link.socket.readyState === this.#link.socket.OPEN;
  }

  /** `signal` ends the waiting. The call itself cannot be taken back. */
  call(method: string, params: object, signal?: AbortSignal): Promise<Fields> {
    const id = ++this.#lastId;
    const onAbort = () => this.#take(id)?.reject(signal?.reason);
    const answer = new Promise<Fields>((resolve, reject) => {
      signal?.throwIfAborted();
      if (!this.isOpen) throw new ConnectionLost(`The connection closed before ${method}.`);
      this.#link.socket.send(encodeRequest(id, method, params as Fields));
      this.#pending.set(id, { method, resolve, reject });
      this.#updateRef();
      signal?.addEventListener("abort", onAbort);
    });

    return signal ? answer.finally(() => signal.removeEventListener("abort", onAbort)) : answer;
  }

  /** Whether to keep Node running although no call waits. */
  hold(isHeld: boolean): void {
    this.#isHeld = isHeld;
    this.#updateRef();
  }

  pause(): void {
    this.#link.socket.pause();
  }

  resume(): void {
    this.#link.socket.resume();
  }

  close(): void {
    this.#link.socket.terminate();
  }

  #updateRef(): void {
    if (this.#isHeld || this.#pending.size > 0) this.#link.tcp.ref();
    else this.#link.tcp.unref();
  }

  #take(id: number): Pending | undefined {
    const pending = this.#pending.get(id);

    this.#pending.delete(id);
    this.#updateRef();
    return pending;
  }

  #onMessage(frame: Buffer, isBinary: boolean): void {
    let message;
    try {
      message = decodeMessage(frame, isBinary);
    } catch {
      return this.#abandon("the server sent something that is not JSON-RPC");
    }
    if (message.id === undefined) this.onNotification?.(message);
    else if (message.id === null) this.#abandon(message.error?.message ?? "an answer had no id");
    else this.#onAnswer(message.id, message);
  }

  #onAnswer(id: number, { error, result = {}, tail }: Message): void {
    const pending = this.#take(id);

    if (!pending) return;
    if (error) return pending.reject(fromWire(error));
    if (tail.length > 0 || ALWAYS_HAS_DATA.has(pending.method)) result.data = tail;
    pending.resolve(result);
  }

  /** There is no telling which call will get no answer, so none may go on waiting. */
  #abandon(reason: string): void {
    this.#failPending(reason);
    this.close();
  }

  #onClosed(code: number, reason: string): void {
    if (code === CLOSED_FOR_TICKET) this.#refusePending();
    else this.#failPending(reason);
    this.onClose?.();
  }

  #refusePending(): void {
    for (const { method, reject } of this.#pending.values()) {
      reject(new Forbidden(`The ticket expired or was revoked during ${method}; get a new one.`));
    }
    this.#pending.clear();
  }

  #failPending(reason: string): void {
    const why = reason ? ` (${reason})` : "";

    for (const { method, reject } of this.#pending.values()) {
      reject(
        new ConnectionLost(
          `The connection to the manager ended during ${method}${why}, which may or may not have ` +
            "been carried out; check before you repeat it.",
        ),
      );
    }
    this.#pending.clear();
  }
}
