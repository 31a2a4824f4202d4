/** A manager. */

import { setTimeout as sleep } from "node:timers/promises";

import {
  type CallOptions,
  ManagerMethods,
  type Method,
  type ParamsOf,
  type ResultOf,
  type SessionCreateParams,
  type SessionInfo,
} from "./api.js";
import { Box } from "./box.js";
import { Dialer } from "./dialer.js";
import type { Options } from "./endpoint.js";
import { Capacity, InvalidParams } from "./errors.js";
import { plainOptions, plainParams } from "./plain.js";
import { Route } from "./route.js";

const SESSION_ID = /^[a-z0-9][a-z0-9-]{0,62}$/;

/** In all they outlast the time that a load balancer takes to see that a node is not ready. */
const ELSEWHERE_PAUSES_MS = [0, 0, 50, 100, 200, 400, 800, 800];

/** It connects at the first call, and needs no closing: when idle it does not keep Node running. */
export class Deskbox extends ManagerMethods implements Disposable {
  readonly #route: Route;

  constructor(options: Options = {}) {
    super();
    const dialer = new Dialer(plainOptions(options, "new Deskbox({ url, token })"));

    this.#route = new Route(dialer, "/v1");
  }

  /** Calls a method by its name, even one that only a newer manager has. */
  async call<M extends Method | (string & {})>(
    method: M,
    params?: ParamsOf<M>,
    options?: CallOptions,
  ): Promise<ResultOf<M>> {
    return (await this.#route.call(method, params, options)) as ResultOf<M>;
  }

  /** Creates a session, which `await using` destroys. A desktop is ready once `url` is painted. */
  async create(params: SessionCreateParams = {}): Promise<Box> {
    const fields = plainParams(params, "create", 'deskbox.create({ kind: "shell" })');
    const info = await this.#createOnAnyNode(fields);

    return new Box(this.#routeTo(info.id), info, true);
  }

  /** Creates a session, runs `use`, and destroys the session however that ends. */
  async withBox<T>(params: SessionCreateParams, use: (box: Box) => T | Promise<T>): Promise<T> {
    const box = await this.create(params);
    let result;

    try {
      result = await use(box);
    } catch (error) {
      // What went wrong first is the news. The session's lifetime ends it if this cannot.
      await box.destroy().catch(() => undefined);
      throw error;
    }
    await box.destroy();
    return result;
  }

  /** Joins a session, which `await using` leaves running. A ticket implies the id. */
  async session(id?: string): Promise<Box> {
    const route = this.#routeTo(id ?? (await this.call("session.get")).id);

    try {
      return new Box(route, (await route.call("session.get", {})) as object as SessionInfo, false);
    } catch (error) {
      route.close();
      throw error;
    }
  }

  /** Hangs up. Boxes have connections of their own, and go on. */
  close(): void {
    this.#route.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  async #createOnAnyNode(params: SessionCreateParams): Promise<SessionInfo> {
    for (const pause of ELSEWHERE_PAUSES_MS) {
      try {
        return await this.#createOnNextNode(params);
      } catch (error) {
        const isFullNode = error instanceof Capacity && "node" in error.data;
        if (!isFullNode || this.#route.dialer.url.includes("/v1/nodes/")) throw error;
      }
      await sleep(pause);
    }
    return this.#createOnNextNode(params);
  }

  /** A load balancer gives each connection to a node, so each creation has its own. */
  async #createOnNextNode(params: SessionCreateParams): Promise<SessionInfo> {
    const route = this.#route.branch();

    try {
      return (await route.call("session.create", params)) as object as SessionInfo;
    } finally {
      route.close();
    }
  }

  #routeTo(id: string): Route {
    if (!SESSION_ID.test(id)) {
      throw new InvalidParams("That is not a session's id; take one from list().");
    }
    return new Route(this.#route.dialer, `/v1/sessions/${id}`);
  }
}
