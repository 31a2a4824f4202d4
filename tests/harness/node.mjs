// The other end of node.py: one line of JSON in, one out.

import { Console } from "node:console";
import { createInterface } from "node:readline";

import * as deskbox from "deskbox";

globalThis.console = new Console(process.stderr);

const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const objects = [];

/** @param {{handle: number, path: string[]}} place */
function find({ handle, path }) {
  return path.reduce((object, name) => object[name], objects[handle]);
}

/** @param {unknown} value */
function encode(value) {
  if (Object(value) !== value) return value;
  if (value instanceof Uint8Array) return { $bytes: Buffer.from(value).toString("base64") };
  if (Array.isArray(value)) return value.map(encode);
  if (Object.getPrototypeOf(value) !== Object.prototype) return { $remote: objects.push(value) - 1 };
  return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, encode(member)]));
}

/** @param {string} _ @param {any} value */
function decode(_, value) {
  if (value?.$bytes !== undefined) return new Uint8Array(Buffer.from(value.$bytes, "base64"));
  if (value?.$remote !== undefined) return find(value.$remote);
  if (value?.$callback === undefined) return value;
  return async (...given) => {
    send({ callback: value.$callback, arguments: given });
    return (await receive()).returned;
  };
}

/** @param {object} message */
function send(message) {
  process.stdout.write(`${JSON.stringify(encode(message))}\n`);
}

async function receive() {
  const { done, value } = await lines.next();
  return done ? process.exit() : JSON.parse(value, decode);
}

const operations = {
  load: ({ module }) => import(module),
  evaluate: ({ source }) => eval(`(deskbox) => ${source}`)(deskbox),
  get: find,
  new: (request) => new (find(request))(...request.arguments),
  call: (request) => {
    const owner = find({ ...request, path: request.path.slice(0, -1) });
    return find(request).apply(owner, request.arguments);
  },
};

for (;;) {
  const request = await receive();
  try {
    send({ value: await operations[request.operation](request) });
  } catch ({ name, message, kind, stack }) {
    send({ error: { name, message, kind, stack } });
  }
}
