/** One session. */

import { basename, resolve } from "node:path";

import {
  BoxMethods,
  type CallOptions,
  type EventsSubscribeParams,
  type ExecStartParams,
  type Method,
  type ParamsOf,
  type ResultOf,
  type SessionInfo,
} from "./api.js";
import { type Copied, inSession } from "./copy.js";
import { download, type DownloadOptions, ownName } from "./download.js";
import { Forbidden, NotFound } from "./errors.js";
import { Events } from "./events.js";
import { plainOptions, plainParams } from "./plain.js";
import { expose, type ExposeOptions, forward, type Tunnel, type TunnelOptions } from "./ports.js";
import { Process } from "./process.js";
import { Route } from "./route.js";
import { upload } from "./upload.js";

/** A frame has one tail, so the `data` of a step's action comes in base64. */
function decodeData(result: unknown): void {
  const fields = result as { data?: unknown } | null;

  if (typeof fields?.data === "string") fields.data = Buffer.from(fields.data, "base64");
}

export class Box extends BoxMethods implements AsyncDisposable {
  readonly id: string;
  /** As of the session's start or the latest `get()`. `screen.resize` keeps the size current. */
  info: SessionInfo;

  /** @internal */
  readonly route: Route;
  /** Apart from `route`, so that events can be read to their end after `destroy`. */
  readonly #eventsRoute: Route;
  readonly #events = new Set<Events>();
  readonly #isOwner: boolean;

  /** @internal */
  constructor(route: Route, info: SessionInfo, isOwner: boolean) {
    super();
    this.id = info.id;
    this.info = info;
    this.route = route;
    this.#eventsRoute = new Route(route.dialer, route.path);
    this.#isOwner = isOwner;
    // A new manager keeps the log of a session that ends only if that has had a subscriber.
    route.onConnect = () => Promise.allSettled([...this.#events].map((each) => each.resume()));
  }

  /** Where a person can watch. */
  get watchUrl(): string {
    if (this.info.watch_url) return this.info.watch_url;
    throw new Forbidden("Only the manager's token is shown the watch URL, not a ticket.");
  }

  /** Calls a method on this session by its name, even one that only a newer manager has. */
  async call<M extends Method | (string & {})>(
    method: M,
    params?: ParamsOf<M>,
    options?: CallOptions,
  ): Promise<ResultOf<M>> {
    const result: object = await this.route.call(method, params, options);

    if (method === "session.get") this.info = result as SessionInfo;
    if (method === "session.extend") this.info = { ...this.info, ...result };
    if (method === "step") (result as ResultOf<"step">).results.forEach(decodeData);
    if (method === "screen.resize") {
      const { width, height } = params as ParamsOf<"screen.resize">;
      this.info = { ...this.info, width, height };
    }
    return result as ResultOf<M>;
  }

  /** Subscribes. Every event from the answer on is kept for the loop that reads them. */
  async events(params?: EventsSubscribeParams): Promise<Events> {
    const { after } = plainParams(params, "events", "box.events({ after: 0 })");
    this.route.closed.throwIfAborted();

    const events = await Events.open(this.#eventsRoute, after);
    this.#events.add(events);
    events.onClose = () => this.#events.delete(events);
    return events;
  }

  /** `exec.start`, with the process's output as a stream. */
  spawn(params: ExecStartParams): Promise<Process> {
    return Process.start(this.route, params);
  }

  /** Follows a process that was started earlier, from its recent output on. */
  attach(process: number): Promise<Process> {
    return Process.attach(this.route, process);
  }

  /**
   * Copies into the session, where a relative path starts at the home. A directory merges into
   * `remote`. A file takes that name, or goes inside if it is a directory or ends with a slash.
   */
  upload(local: string, remote = basename(resolve(local))): Promise<Copied> {
    return upload(this, local, inSession(remote));
  }

  /**
   * The reverse of `upload`, by default under its own name to this directory. Whatever the session
   * sends, it writes nowhere but at `local`.
   */
  async download(remote: string, local?: string, options: DownloadOptions = {}): Promise<Copied> {
    const limits = plainOptions(options, "box.download(remote, local, { maxBytes })");
    const path = inSession(remote);

    return download(this, path, local ?? (await ownName(path)), limits);
  }

  /** Listens on this machine's loopback, and leads callers to `port` in the session. */
  forward(port: number, options: TunnelOptions = {}): Promise<Tunnel> {
    return forward(this.route, port, options);
  }

  /** Listens on `port` in the session, and leads callers to this machine, past the egress rules. */
  expose(port: number, options: ExposeOptions = {}): Promise<Tunnel> {
    return expose(this.route, port, options);
  }

  /** Hangs up, and ends this box's streams and ports. The session runs on. */
  close(): void {
    this.route.close();
    this.#eventsRoute.close();
  }

  /** Ends the session, and answers when nothing is left of it. This may be repeated. */
  async destroy(): Promise<void> {
    const route = new Route(this.route.dialer, this.route.path);

    route.onConnect = this.route.onConnect;
    try {
      await route.call("session.destroy", {});
    } catch (error) {
      if (!(error instanceof NotFound)) throw error;
    } finally {
      route.close();
      this.route.close();
    }
  }

  /** Destroys a session that `create` made, and only hangs up on one that was joined. */
  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#isOwner) await this.destroy();
    else this.close();
  }
}
