/** A long-running process in a session. */

import type { CallOptions, ExecSignalParams, ExecStartParams } from "./api.js";
import { Closed, fromWire, InvalidRequest, NotFound, SessionEnded } from "./errors.js";
import { Feed, type Request } from "./feed.js";
import type { Fields, Message } from "./frame.js";
import { Lines } from "./lines.js";
import { plainOptions, plainParams } from "./plain.js";
import type { Route } from "./route.js";

export interface Output {
  stream: "stdout" | "stderr";
  data: Uint8Array;
  /** `data` as UTF-8. A character that two pieces divide comes whole with the second. */
  text: string;
  /** How many bytes before these were lost, because nobody followed the process for too long. */
  dropped: number;
}

const isLast: Request["isLast"] = ({ method }) => method === "exec.exit";

function newDecoder() {
  return new TextDecoder("utf-8", { ignoreBOM: true });
}

function attachment(process: number): Request {
  return { method: "exec.attach", params: { process }, isLast };
}

/**
 * Iterate over it for its output. A loop that is slow holds the process up. With no loop the
 * process runs freely, and a later loop goes on from where the last one was left.
 */
export class Process implements AsyncIterable<Output>, AsyncDisposable {
  /** Its number in the session, for `box.attach` and `box.exec`. */
  readonly id: number;

  readonly #route: Route;
  readonly #isOwner: boolean;
  readonly #decoders = { stdout: newDecoder(), stderr: newDecoder() };
  readonly #lines = new Lines();
  #feed!: Feed;
  /** Offsets into both streams together: of the feed's next byte, and of the next to give out. */
  #received = 0;
  #delivered = 0;
  #dropped = 0;
  #exit: Fields | undefined;
  #isReading = false;
  #isClosed = false;

  private constructor(route: Route, feed: Feed, isOwner: boolean) {
    this.id = feed.result.process as number;
    this.#route = route;
    this.#isOwner = isOwner;
    this.#follow(feed);
  }

  /** @internal */
  static async start(route: Route, given: ExecStartParams): Promise<Process> {
    const params = plainParams(given, "spawn", 'box.spawn({ command: "make" })');
    const feed = await Feed.open(route, { method: "exec.start", params, isLast });

    return new Process(route, feed, true);
  }

  /** @internal */
  static async attach(route: Route, id: number): Promise<Process> {
    return new Process(route, await Feed.open(route, attachment(id)), false);
  }

  /** Null until a loop has read all output, or `wait` has answered. 128+N for signal N. */
  get exitCode(): number | null {
    return (this.#exit?.exit_code as number | undefined) ?? null;
  }

  /** Whether its `timeout_s` killed it. */
  get timedOut(): boolean {
    return this.#exit?.timed_out === true;
  }

  /** Bytes of output so far that were too old to be had. */
  get dropped(): number {
    return this.#dropped;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Output, void> {
    if (this.#isReading) throw new InvalidRequest("Another loop reads this output; use attach.");
    this.#isReading = true;
    try {
      while (!this.#isClosed) {
        const message = await this.#feed.next();

        if (!message) await this.#resume();
        else if (isLast(message)) this.#onExit(message);
        else yield* this.#unseen(message);
      }
    } finally {
      this.#isReading = false;
      this.#letRun();
    }
  }

  /** The lines of both streams, without their ends. Each call goes on where the last left. */
  async *lines(): AsyncGenerator<string, void> {
    yield* this.#lines.take();
    for await (const { stream, text } of this) {
      this.#lines.add(stream, text);
      yield* this.#lines.take();
    }
    this.#lines.finish();
    yield* this.#lines.take();
  }

  /** Writes to its standard input, and with `eof` then closes that. */
  async write(data: Uint8Array | string, options?: { eof?: boolean | undefined }): Promise<void> {
    const { eof = false } = plainOptions(options, "job.write(data, { eof: true })");

    await this.#call("exec.write", { data, eof });
  }

  /** Closes its standard input. */
  end(): Promise<void> {
    return this.write("", { eof: true });
  }

  /** Signals the process group, by default with `TERM`. */
  async signal(signal?: ExecSignalParams["signal"]): Promise<void> {
    await this.#call("exec.signal", { signal });
  }

  /** For a process that was started with `pty`. */
  async resize(cols: number, rows: number): Promise<void> {
    await this.#call("exec.resize", { cols, rows });
  }

  /** Gives the exit code. Output that has not been read is still there for a loop. */
  async wait(options?: CallOptions): Promise<number> {
    plainOptions(options, "job.wait({ signal })");
    while (this.exitCode === null) {
      const { running, exit_code, timed_out } = await this.#call("exec.wait", {}, options);
      if (!running) this.#exit = { exit_code, timed_out };
    }
    return this.exitCode;
  }

  /** Stops following, and lets the process run. */
  close(): void {
    this.#isClosed = true;
    this.#feed.close();
  }

  /** Kills a process that `spawn` started, and only stops following one that was attached. */
  async [Symbol.asyncDispose](): Promise<void> {
    try {
      if (this.#isOwner && !this.#isClosed) {
        await this.signal("KILL");
        await this.wait();
      }
    } catch (error) {
      if (![Closed, NotFound, SessionEnded].some((kind) => error instanceof kind)) throw error;
    } finally {
      this.close();
    }
  }

  #call(method: string, params: object, options?: CallOptions): Promise<Fields> {
    return this.#route.call(method, { process: this.id, ...params }, options);
  }

  async #resume(): Promise<void> {
    if (!this.#isClosed) this.#follow(await Feed.reopen(this.#route, attachment(this.id)));
    if (this.#isClosed) this.close();
  }

  #follow(feed: Feed): void {
    this.#feed = feed;
    this.#received = (feed.result.dropped as number | undefined) ?? 0;
    feed.onFull = () => this.#letRun();
  }

  /** A follower that does not read would block the process. */
  #letRun(): void {
    if (this.#feed.isFull && !this.#isReading) this.#feed.close();
  }

  #onExit({ params }: Message): void {
    const error = params?.error as { kind: string; message: string } | undefined;

    if (error) throw fromWire({ message: error.message, data: error });
    this.#exit = params;
    this.close();
  }

  /** Attaching again replays the recent output, some of which has been given out. */
  *#unseen({ params, tail }: Message): Generator<Output> {
    const stream = params?.stream as Output["stream"];
    const gap = this.#received - this.#delivered;
    const data = tail.subarray(Math.max(0, -gap));

    this.#received += tail.length;
    if (data.length === 0) return;
    this.#delivered = this.#received;
    this.#dropped += Math.max(0, gap);

    const text = this.#decoders[stream].decode(data, { stream: true });
    yield { stream, data, text, dropped: Math.max(0, gap) };
  }
}
