/** Large files, streamed through the files route. */

import type { FileHandle } from "node:fs/promises";
import http, { type ClientRequest, type IncomingMessage } from "node:http";
import https from "node:https";
import { pipeline } from "node:stream/promises";

import type { Endpoint } from "./endpoint.js";
import { ConnectionLost, InvalidPath } from "./errors.js";
import { nameToBytes } from "./filename.js";
import { noManager, refusal } from "./refusal.js";
import type { Route } from "./route.js";

/** Twice what the manager allows, so that its own error comes first. */
const SILENCE_MS = 120_000;
const CHUNK_SIZE = 1 << 20;

function target(route: Route, path: string): string {
  return `${route.path}/files?path=${nameToBytes(path).toString("hex").replace(/../g, "%$&")}`;
}

function send(endpoint: Endpoint, path: string, options: http.RequestOptions): ClientRequest {
  const request = (endpoint.url.startsWith("https") ? https : http).request(endpoint.url + path, {
    ...options,
    headers: { ...options.headers, authorization: `Bearer ${endpoint.token}` },
    ca: endpoint.ca,
    agent: false,
    timeout: SILENCE_MS,
  });

  return request.on("timeout", () => request.destroy(new Error("it has stopped answering")));
}

function cutOff(path: string, cause: unknown): ConnectionLost {
  const message = `The transfer of ${path} was cut off; its copy is whole, or as it was before.`;

  return new ConnectionLost(message, {}, { cause });
}

function responseTo(request: ClientRequest): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => request.on("response", resolve).on("error", reject));
}

export async function* getFile(route: Route, path: string): AsyncGenerator<Buffer> {
  const response = await route.dialer.reach(async (endpoint) => {
    const request = send(endpoint, target(route, path), { signal: route.closed }).end();
    const response = await responseTo(request).catch((cause: Error) => {
      throw noManager(endpoint.url, cause);
    });

    if (response.statusCode === 200) return response;
    throw await refusal(endpoint, "/files", response);
  }, route.closed);

  try {
    yield* response;
  } catch (cause) {
    throw cutOff(path, cause);
  }
}

async function* firstBytes(file: FileHandle, size: number, path: string): AsyncGenerator<Buffer> {
  for (let at = 0; at < size; ) {
    const chunk = Buffer.allocUnsafe(Math.min(CHUNK_SIZE, size - at));
    const { bytesRead } = await file.read(chunk, 0, chunk.length, at);

    if (bytesRead === 0) throw new InvalidPath(`The source of ${path} shrank during the copy.`);
    at += bytesRead;
    yield chunk.subarray(0, bytesRead);
  }
}

export async function putFile(
  route: Route,
  path: string,
  { file, size, mode }: { file: FileHandle; size: number; mode: number },
): Promise<void> {
  const headers = { "content-length": size, expect: "100-continue" };
  const options = { method: "PUT", headers, signal: route.closed };

  // Until the manager asks for the body nothing has changed, so only that part is tried again.
  const { endpoint, request, answer } = await route.dialer.reach(async (endpoint) => {
    const request = send(endpoint, `${target(route, path)}&mode=${mode.toString(8)}`, options);
    const answer = responseTo(request);
    const asked = new Promise<undefined>((resolve) => request.on("continue", resolve));
    const early = await Promise.race([answer, asked]).catch((cause: Error) => {
      throw noManager(endpoint.url, cause);
    });

    if (early) throw await refusal(endpoint, "/files", early).finally(() => request.destroy());
    return { endpoint, request, answer };
  }, route.closed);

  const sent = pipeline(firstBytes(file, size, path), request).catch((error: unknown) => error);
  try {
    const response = await answer.catch(async (cause: unknown) => {
      const failure = await sent;
      throw failure instanceof InvalidPath ? failure : cutOff(path, cause);
    });
    if (response.statusCode !== 200) throw await refusal(endpoint, "/files", response);
  } finally {
    request.destroy();
  }
}
