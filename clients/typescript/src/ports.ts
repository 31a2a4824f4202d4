/** Ports between this machine and a session. Like servers, they keep Node running until closed. */

import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

import { InvalidParams } from "./errors.js";
import { Feed, type Request } from "./feed.js";
import { plainOptions } from "./plain.js";
import { relay } from "./relay.js";
import type { Route } from "./route.js";

const PORT_MAX = 65535;
const TCP_OPTIONS = { allowHalfOpen: true, noDelay: true };

export interface TunnelOptions {
  /** The port on this machine. For `forward` any free one by default, and for `expose` the same. */
  localPort?: number | undefined;
  /** Hears of each connection that fails, and of an exposed port that could not be kept open. */
  onError?: ((error: Error) => void) | undefined;
}

export interface ExposeOptions extends TunnelOptions {
  /** Where callers are led, as this machine sees it. The default is `localhost`. */
  host?: string | undefined;
}

export interface Tunnel extends AsyncDisposable {
  /** Where it listens: on this machine for `forward`, and in the session for `expose`. */
  readonly port: number;
  /** The same as `http://127.0.0.1:PORT`. */
  readonly url: string;
  /** Stops listening, and ends its connections. */
  close(): Promise<void>;
}

function checkPort(port: number, least = 1): void {
  if (Number.isInteger(port) && port >= least && port <= PORT_MAX) return;
  throw new InvalidParams(`A port is a whole number from ${least} to ${PORT_MAX}, not ${port}.`);
}

function describe(port: number, close: () => Promise<void>): Tunnel {
  return { port, url: `http://127.0.0.1:${port}`, close, [Symbol.asyncDispose]: close };
}

/** Relays on a route of its own, so that closing that ends all of a port's connections. */
async function join(route: Route, tcp: Socket, target: string, onError: TunnelOptions["onError"]) {
  const report = (error: Error) => !route.closed.aborted && onError?.(error);

  tcp.on("error", report);
  tcp.once("close", route.onClose(() => tcp.destroy()));
  try {
    const { socket } = await route.dialer.open(`${route.path}/ports/${target}`, route.closed);
    await relay(tcp, socket);
  } catch (error) {
    tcp.destroy();
    report(error as Error);
  }
}

/** @internal */
export async function forward(
  parent: Route,
  port: number,
  options: TunnelOptions,
): Promise<Tunnel> {
  const { localPort = 0, onError } = plainOptions(options, "box.forward(3000, { localPort })");
  checkPort(port);
  checkPort(localPort, 0);
  parent.closed.throwIfAborted();

  const server = createServer(TCP_OPTIONS).listen(localPort, "127.0.0.1");
  await once(server, "listening");

  const route = parent.branch();
  const { port: bound } = server.address() as AddressInfo;
  const closed = new Promise<void>((resolve) => route.onClose(() => server.close(() => resolve())));

  server.on("error", (error) => onError?.(error));
  server.on("connection", (tcp) => void join(route, tcp, `${port}?half_close=1`, onError));
  return describe(bound, () => {
    route.close();
    return closed;
  });
}

/** @internal */
export async function expose(parent: Route, port: number, options: ExposeOptions): Promise<Tunnel> {
  const given = plainOptions(options, "box.expose(8000, { localPort })");
  const { localPort = port, host = "localhost", onError } = given;
  checkPort(port);
  checkPort(localPort);

  const isLast: Request["isLast"] = ({ method }) => method === "port.closed";
  const request = { method: "port.expose", params: { port }, isLast };
  let feed = await Feed.open(parent, request);
  const route = parent.branch();

  /** A lost connection takes the port with it, so exposing it again repeats nothing. */
  async function serve(): Promise<void> {
    while (!route.closed.aborted) {
      const message = await feed.next();

      if (!message) {
        feed = await Feed.reopen(route, request);
      } else if (isLast(message)) {
        return;
      } else {
        const target = `${port}?half_close=1&accept=${message.params?.id as string}`;
        void join(route, connect({ ...TCP_OPTIONS, host, port: localPort }), target, onError);
      }
    }
  }

  route.onClose(() => feed.close());
  void serve()
    .catch((error: Error) => !route.closed.aborted && onError?.(error))
    .finally(() => route.close());

  return describe(port, async () => {
    // Hanging up closes the port too, but does not say when.
    await feed.connection.call("port.close", { port }).catch(() => undefined);
    route.close();
  });
}
