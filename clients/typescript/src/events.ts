/** A session's events, in order and each once, across lost connections. */

import type { CallOptions } from "./api.js";
import { SessionEnded } from "./errors.js";
import { Feed, type Request } from "./feed.js";
import { plainOptions } from "./plain.js";
import { abortable, type Route } from "./route.js";

export interface SessionEvent {
  session: string;
  seq: number;
  /** Seconds since the epoch. */
  time: number;
  /** Such as `action`, `exec`, `blocked`, `download` or `ended`. Ignore those you do not know. */
  type: string;
  /** How many events before this one left the session's log before they could be read. */
  dropped?: number;
  [field: string]: unknown;
}

const isLast: Request["isLast"] = ({ params }) => params?.type === "ended";

function subscription(after: number | undefined): Request {
  return { method: "events.subscribe", params: { after }, isLast };
}

/** It ends after the event `ended`, when a loop over it is left, or when it or its box closes. */
export class Events implements AsyncIterable<SessionEvent>, Disposable {
  /** @internal */
  onClose?: () => void;

  readonly #route: Route;
  #feed: Feed;
  #resuming: Promise<void> | undefined;
  #seq: number;
  #isClosed = false;

  private constructor(route: Route, feed: Feed, seq: number) {
    this.#route = route;
    this.#feed = feed;
    this.#seq = seq;
  }

  /** @internal */
  static async open(route: Route, after: number | undefined): Promise<Events> {
    const feed = await Feed.open(route, subscription(after));

    return new Events(route, feed, after ?? (feed.result.seq as number));
  }

  /** Of the last event taken. As `after`, it lets another process go on from here. */
  get seq(): number {
    return this.#seq;
  }

  /** Takes events until one is of these types, or of any if none is given. */
  async next(types: string | readonly string[] = [], options?: CallOptions): Promise<SessionEvent> {
    const { signal } = plainOptions(options, 'events.next("download", { signal })');
    const wanted = [types].flat();

    for (let event; (event = await this.#take(signal)); ) {
      if (wanted.length === 0 || wanted.includes(event.type)) return event;
    }
    throw new SessionEnded("No event will come: the session has ended, or these were closed.");
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<SessionEvent, void> {
    try {
      for (let event; (event = await this.#take()); ) yield event;
    } finally {
      this.close();
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#feed.close();
    this.onClose?.();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  /**
   * Subscribes again if the connection is lost. All who wait share one attempt, so that no event
   * comes twice.
   * @internal
   */
  async resume(): Promise<void> {
    const { connection, latest } = this.#feed;

    if (this.#isClosed || connection.isOpen || (latest && isLast(latest))) return;
    await (this.#resuming ??= this.#resubscribe());
  }

  /** Gives nothing once there will be no more. */
  async #take(signal?: AbortSignal): Promise<SessionEvent | undefined> {
    while (!this.#isClosed) {
      signal?.throwIfAborted();

      const event = (await this.#feed.next(signal))?.params as SessionEvent | undefined;
      if (event) {
        this.#seq = event.seq;
        if (event.type === "ended") this.close();
        return event;
      }
      await abortable(this.resume(), signal);
    }
    return undefined;
  }

  async #resubscribe(): Promise<void> {
    const lost = this.#feed;
    const after = (lost.latest?.params?.seq as number | undefined) ?? this.#seq;

    lost.cutOff();
    try {
      const feed = await Feed.reopen(this.#route, subscription(after));

      feed.inherit(lost);
      this.#feed = feed;
      if (this.#isClosed) this.close();
    } catch (error) {
      if (!this.#isClosed && !this.#route.closed.aborted) throw error;
      this.close();
    } finally {
      this.#resuming = undefined;
    }
  }
}
