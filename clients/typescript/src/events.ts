/** A session's events, in order and each once, across lost connections. */

import { Feed, type Request } from "./feed.js";
import type { Route } from "./route.js";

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

function subscription(after: number | undefined): Request {
  const isLast: Request["isLast"] = ({ params }) => params?.type === "ended";

  return { method: "events.subscribe", params: { after }, isLast };
}

/** It ends after the event `ended`, when a loop over it is left, or when it or its box closes. */
export class Events implements AsyncIterable<SessionEvent>, Disposable {
  readonly #route: Route;
  #feed: Feed;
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

  async *[Symbol.asyncIterator](): AsyncGenerator<SessionEvent, void> {
    try {
      while (!this.#isClosed) {
        const message = await this.#feed.next();

        if (message) {
          const event = message.params as SessionEvent;
          this.#seq = event.seq;
          yield event;
          if (event.type === "ended") return;
        } else if (!this.#isClosed) {
          this.#feed = await Feed.reopen(this.#route, subscription(this.#seq));
        }
      }
    } catch (error) {
      if (!this.#isClosed && !this.#route.closed.aborted) throw error;
    } finally {
      this.close();
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#feed.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
