/**
 * The way to the manager as a whole, or to one session. Calls share a connection, which the next
 * call replaces if it has been lost. Only a repeatable call is ever sent again.
 */

import { setMaxListeners } from "node:events";

import type { CallOptions } from "./api.js";
import { Connection } from "./connection.js";
import type { Dialer } from "./dialer.js";
import { Closed } from "./errors.js";
import type { Fields } from "./frame.js";
import { plainOptions, plainParams } from "./plain.js";
import { despiteLoss, REPEATABLE } from "./repeat.js";

/** Ends the wait for `promise`, which others may share, when `signal` says so. */
export function abortable<T>(promise: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const onAbort = () => reject(signal?.reason as Error);

    signal?.addEventListener("abort", onAbort);
    void promise.then(resolve, reject).finally(() => signal?.removeEventListener("abort", onAbort));
  });
}

export class Route {
  /** Awaited before each new connection is used. It must not reject. */
  onConnect: (() => Promise<unknown>) | undefined;

  readonly #closing = new AbortController();
  #connection: Connection | undefined;
  #connecting: Promise<Connection> | undefined;

  constructor(
    readonly dialer: Dialer,
    /** `/v1` or `/v1/sessions/ID`. */
    readonly path: string,
  ) {
    setMaxListeners(0, this.closed);
  }

  /** Aborts, with Closed as its reason, when all that was opened on this route has to end. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  async call(method: string, params?: object, options?: CallOptions): Promise<Fields> {
    const fields = plainParams(params, method);
    const { signal } = plainOptions(options, "box.step({ actions }, { signal })");
    const attempt = async () => {
      signal?.throwIfAborted();
      this.closed.throwIfAborted();
      return (await abortable(this.#shared(), signal)).call(method, fields, signal);
    };

    return REPEATABLE.has(method) ? despiteLoss(attempt) : attempt();
  }

  /** Every call waits on this one promise, which keeps them in order. */
  #shared(): Promise<Connection> {
    if (this.#connecting && this.#connection?.isOpen !== false) return this.#connecting;

    this.#connection = undefined;
    this.#connecting = this.connect();
    this.#connecting.then(
      (connection) => (this.#connection = connection),
      () => (this.#connecting = undefined),
    );
    return this.#connecting;
  }

  /** A connection of the caller's own, which ends with the route at the latest. */
  async connect(): Promise<Connection> {
    const link = await this.dialer.open(`${this.path}/rpc`, this.closed);
    const connection = new Connection(link);

    link.socket.once("close", this.onClose(() => connection.close()));
    await this.onConnect?.();
    this.closed.throwIfAborted();
    return connection;
  }

  /** A route to the same place, which closes with this one or sooner. */
  branch(): Route {
    const branch = new Route(this.dialer, this.path);

    branch.onConnect = this.onConnect;
    branch.onClose(this.onClose(() => branch.close()));
    return branch;
  }

  /** Runs `end` when the route closes, or now if it has. The result takes that back. */
  onClose(end: () => void): () => void {
    if (this.closed.aborted) end();
    else this.closed.addEventListener("abort", end);
    return () => this.closed.removeEventListener("abort", end);
  }

  close(): void {
    this.#closing.abort(new Closed("This has been closed; make a new client or box."));
  }
}
