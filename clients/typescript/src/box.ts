/** One session. */

import {
  BoxMethods,
  type CallOptions,
  type Method,
  type ParamsOf,
  type ResultOf,
  type SessionInfo,
} from "./api.js";
import { ConnectionLost, NotFound } from "./errors.js";
import { Route } from "./route.js";

export class Box extends BoxMethods implements AsyncDisposable {
  readonly id: string;
  /** As of the session's start or the latest `get()`. `screen.resize` keeps the size current. */
  info: SessionInfo;

  readonly #route: Route;
  readonly #isOwner: boolean;

  /** @internal */
  constructor(route: Route, info: SessionInfo, isOwner: boolean) {
    super();
    this.id = info.id;
    this.info = info;
    this.#route = route;
    this.#isOwner = isOwner;
  }

  /** Calls a method on this session by its name, even one that only a newer manager has. */
  async call<M extends Method | (string & {})>(
    method: M,
    params?: ParamsOf<M>,
    options?: CallOptions,
  ): Promise<ResultOf<M>> {
    const result: object = await this.#route.call(method, params ?? {}, options?.signal);

    if (method === "session.get") this.info = result as SessionInfo;
    if (method === "screen.resize") {
      const { width, height } = params as ParamsOf<"screen.resize">;
      this.info = { ...this.info, width, height };
    }
    return result as ResultOf<M>;
  }

  /** Hangs up, and ends this box's streams and ports. The session runs on. */
  close(): void {
    this.#route.close();
  }

  /** Ends the session, and answers when nothing is left of it. This may be repeated. */
  async destroy(): Promise<void> {
    const route = new Route(this.#route.dialer, this.#route.path);
    const send = () => route.call("session.destroy", {});

    try {
      // The one call that is safe to send twice.
      await send().catch((error: unknown) => {
        if (error instanceof ConnectionLost) return send();
        throw error;
      });
    } catch (error) {
      if (!(error instanceof NotFound)) throw error;
    } finally {
      route.close();
      this.close();
    }
  }

  /** Destroys a session that `create` made, and only hangs up on one that was joined. */
  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#isOwner) await this.destroy();
    else this.close();
  }
}
