/**
 * A Linux name is any bytes. In the API a byte B that is not part of valid UTF-8 is the character
 * U+10FE00 + B, and so is each byte of a character that could be taken for one of those.
 */

import { isUtf8 } from "node:buffer";

const ESCAPE_BASE = 0x10fe00;
const ESCAPE = /([\u{10fe80}-\u{10feff}])/u;
const CHARACTER_SIZES = [1, 2, 3, 4];

export function nameToBytes(name: string): Buffer {
  const parts = name.split(ESCAPE);

  return Buffer.concat(
    parts.map((part, index) =>
      index % 2 ? Buffer.of((part.codePointAt(0) ?? 0) - ESCAPE_BASE) : Buffer.from(part),
    ),
  );
}

export function nameFromBytes(bytes: Buffer): string {
  if (isUtf8(bytes) && !ESCAPE.test(bytes.toString())) return bytes.toString();

  let name = "";
  for (let at = 0; at < bytes.length; ) {
    const size = CHARACTER_SIZES.find((size) => isUtf8(bytes.subarray(at, at + size)));
    const character = size && bytes.toString("utf8", at, at + size);
    const isPlain = character && !ESCAPE.test(character);

    name += isPlain ? character : String.fromCodePoint(ESCAPE_BASE + bytes.readUInt8(at));
    at += isPlain ? size : 1;
  }
  return name;
}
