/** The API's binary frame: a 4-byte length, that much JSON, and then `data` raw. */

import { InvalidParams, TooLarge, type WireError } from "./errors.js";

const LENGTH_SIZE = 4;
const MESSAGE_MAX = 64 << 20;

export type Fields = Record<string, unknown>;

export interface Message {
  id?: number | null;
  result?: Fields;
  error?: WireError;
  method?: string;
  params?: Fields;
  tail: Buffer;
}

function toBytes(data: unknown): Uint8Array {
  if (data instanceof Uint8Array) return data;
  if (typeof data === "string") return Buffer.from(data);
  throw new InvalidParams("data has to be a Uint8Array or a string.");
}

/** JSON would turn these into null, which means "left out": a click at NaN would still click. */
function refuseNonFinite(key: string, value: unknown): unknown {
  if (typeof value !== "number" || Number.isFinite(value)) return value;
  throw new InvalidParams(`${key} is ${value}, and has to be a finite number.`);
}

export function encodeRequest(id: number, method: string, { data, ...params }: Fields): Buffer {
  // The id comes early, so that the manager finds it even in a message that it cannot read.
  const head = Buffer.from(JSON.stringify({ jsonrpc: "2.0", id, method, params }, refuseNonFinite));
  const frame = [Buffer.alloc(LENGTH_SIZE), head, toBytes(data ?? "")] as const;
  const size = LENGTH_SIZE + head.length + frame[2].length;

  if (size > MESSAGE_MAX) {
    throw new TooLarge(`${method} would send ${size} bytes, past 64 MiB; for a file, use upload.`);
  }
  frame[0].writeUInt32BE(head.length);
  return Buffer.concat(frame, size);
}

export function decodeMessage(frame: Buffer, isBinary: boolean): Message {
  const start = isBinary ? LENGTH_SIZE : 0;
  const end = isBinary ? start + frame.readUInt32BE() : frame.length;
  const message = JSON.parse(frame.toString("utf8", start, end)) as Message;

  message.tail = frame.subarray(end);
  return message;
}
