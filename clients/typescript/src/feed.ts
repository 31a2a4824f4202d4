/** Notifications on a connection of their own, so that a slow reader holds up no other call. */

import { setTimeout as sleep } from "node:timers/promises";

import type { Connection } from "./connection.js";
import type { Fields, Message } from "./frame.js";
import { despiteLoss, RETRY_MS } from "./repeat.js";
import type { Route } from "./route.js";

/** Past this much unread, the manager is made to wait. */
const UNREAD_MAX = 8 << 20;
const MESSAGE_WEIGHT = 1024;

export interface Request {
  method: string;
  params: object;
  /** Whether nothing follows this notification, so that the connection can go. */
  isLast: (message: Message) => boolean;
}

export class Feed {
  onFull?: () => void;
  /** The result of the call that started it. */
  result: Fields = {};
  /** The latest notification, read or not. */
  latest: Message | undefined;

  #unread: Message[] = [];
  #weight = 0;
  #hasEnded = false;
  #wakers: (() => void)[] = [];

  private constructor(
    readonly connection: Connection,
    isLast: Request["isLast"],
  ) {
    connection.onNotification = (message) => {
      this.#add(message);
      if (isLast(message)) this.close();
    };
    connection.onClose = () => {
      this.#hasEnded = true;
      this.#wake();
    };
  }

  static async open(route: Route, { method, params, isLast }: Request): Promise<Feed> {
    const feed = new Feed(await route.connect(), isLast);

    try {
      feed.result = await feed.connection.call(method, params);
      return feed;
    } catch (error) {
      feed.close();
      throw error;
    }
  }

  /** In place of one that has ended. The pause keeps a peer that only hangs up from a busy loop. */
  static async reopen(route: Route, request: Request): Promise<Feed> {
    await sleep(RETRY_MS);
    return despiteLoss(() => Feed.open(route, request));
  }

  get isFull(): boolean {
    return this.#weight > UNREAD_MAX;
  }

  /** Gives nothing once the connection has ended and all is read. An abort loses nothing. */
  async next(signal?: AbortSignal): Promise<Message | undefined> {
    while (this.#unread.length === 0 && !this.#hasEnded) await this.#sleep(signal);

    const message = this.#unread.shift();
    if (message) this.#weight -= MESSAGE_WEIGHT + message.tail.length;
    if (!this.isFull) this.connection.resume();
    return message;
  }

  /** What has come can still be read. */
  close(): void {
    this.connection.close();
  }

  /** Closes, and takes in not even what is on its way, so that `latest` is final. */
  cutOff(): void {
    this.connection.onNotification = () => undefined;
    this.close();
  }

  /** Puts what was not read of an earlier feed before its own. */
  inherit(earlier: Feed): void {
    this.#unread = [...earlier.#unread.splice(0), ...this.#unread];
    this.#weight += earlier.#weight;
    this.latest ??= earlier.latest;
  }

  #add(message: Message): void {
    this.latest = message;
    this.#unread.push(message);
    this.#weight += MESSAGE_WEIGHT + message.tail.length;
    if (this.isFull) {
      this.connection.pause();
      this.onFull?.();
    }
    this.#wake();
  }

  async #sleep(signal?: AbortSignal): Promise<void> {
    const onAbort = () => this.#wake();

    signal?.throwIfAborted();
    signal?.addEventListener("abort", onAbort);
    this.connection.hold(true);
    await new Promise<void>((wake) => this.#wakers.push(wake));
    this.connection.hold(this.#wakers.length > 0);
    signal?.removeEventListener("abort", onAbort);
  }

  #wake(): void {
    for (const wake of this.#wakers.splice(0)) wake();
  }
}
