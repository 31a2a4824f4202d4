/** Turns a request that failed over HTTP into an error that says what to do. */

import type { IncomingMessage } from "node:http";

import type { Endpoint } from "./endpoint.js";
import {
  type DeskboxError,
  Forbidden,
  fromWire,
  Incompatible,
  NoManager,
  type WireError,
} from "./errors.js";

const BODY_MAX = 64 << 10;

/** What a proxy answers while the manager behind it is away. */
const GATEWAY_STATUSES = [502, 503, 504];

async function readError(response: IncomingMessage): Promise<WireError | undefined> {
  let body = "";
  try {
    for await (const text of response.setEncoding("utf8")) {
      body += text as string;
      if (body.length > BODY_MAX) return undefined;
    }
    const { error } = JSON.parse(body) as { error: WireError };
    return typeof error.data?.kind === "string" ? error : undefined;
  } catch {
    return undefined;
  }
}

export async function refusal(
  { url }: Endpoint,
  path: string,
  response: IncomingMessage,
): Promise<DeskboxError> {
  const status = response.statusCode ?? 0;
  const error = await readError(response);

  if (status === 401) {
    return new Forbidden(
      `${url} refused the token or ticket as wrong, expired or revoked; set DESKBOX_TOKEN to the ` +
        "contents of the file `token` in the manager's state directory, or get a new ticket.",
    );
  }
  // Every manager of this version has the routes that end in /rpc, even for an unknown session.
  // A node of a fleet, which names itself, may be the wrong one.
  if (error && (error.data?.node || !(status === 404 && path.endsWith("/rpc")))) return fromWire(error);
  if (GATEWAY_STATUSES.includes(status)) return noManager(url, new Error(`HTTP ${status}`));
  return new Incompatible(
    `${url} does not serve version 1 of deskbox's API (HTTP ${status}); check the URL, or if the ` +
      "manager is newer, install the package that came with it.",
  );
}

export function noManager(url: string, cause: NodeJS.ErrnoException): NoManager {
  const advice = /CERT|SIGNATURE/.test(cause.code ?? "")
    ? "name its certificate authority in DESKBOX_CA, or give it as the option `ca`"
    : "start one with `deskbox serve`, or correct DESKBOX_URL";

  return new NoManager(
    `No manager can be reached at ${url} (${cause.message || cause.code}); ${advice}.`,
    {},
    { cause },
  );
}
