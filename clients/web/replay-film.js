// The frames of a recording, as docs/recording.md describes them, and which of them make a picture.

/**
 * @typedef {object} Patch
 * @property {number} at Milliseconds from the start.
 * @property {number} screenWidth
 * @property {number} screenHeight
 * @property {number} x
 * @property {number} y
 * @property {number} width
 * @property {number} height
 * @property {number} place The same for patches with the same rectangle.
 * @property {boolean} isRepeat It was there a moment ago, as with a caret that blinks.
 * @property {Uint8Array<ArrayBuffer>} png
 */

const PNG_OFFSET = 20;
const REPEAT_DISTANCE = 8;

// From the end of a PNG to the checksum of its last chunk of pixels.
const CHECKSUM_DISTANCE = 16;

/**
 * How many of items, which are in order, have happened by a time.
 * @param {{at: number}[]} items
 * @param {number} at
 */
export function countUntil(items, at) {
  let [low, high] = [0, items.length];

  while (low < high) {
    const middle = (low + high) >>> 1;

    if (items[middle].at <= at) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * @param {Uint8Array<ArrayBuffer>} bytes Whole records, which the command has checked.
 * @param {number} startMs
 */
export function readPatches(bytes, startMs) {
  const view = new DataView(bytes.buffer);
  /** @type {Patch[]} */
  const patches = [];
  /** @type {Map<number, number>} */
  const lastWithChecksum = new Map();

  for (let offset = 0, end, at = 0; offset < bytes.length; offset = end) {
    end = offset + 4 + view.getUint32(offset);
    // The machine's clock may have been set back.
    at = Math.max(at, Number(view.getBigUint64(offset + 4)) - startMs);

    const [screenWidth, screenHeight, x, y] = [12, 14, 16, 18].map((i) => view.getUint16(offset + i));
    const [width, height] = [16, 20].map((i) => view.getUint32(offset + PNG_OFFSET + i));
    const place = [x, y, width, height].reduce((sum, number) => sum * 4096 + number);
    const checksum = view.getUint32(end - CHECKSUM_DISTANCE);
    const twin = lastWithChecksum.get(checksum) ?? -Infinity;
    const isRepeat = patches.length - twin <= REPEAT_DISTANCE && patches[twin].place === place;
    const png = bytes.subarray(offset + PNG_OFFSET, end);

    lastWithChecksum.set(checksum, patches.length);
    patches.push({ at, screenWidth, screenHeight, x, y, width, height, place, isRepeat, png });
  }
  return patches;
}

/**
 * Sets the bits of a patch's pixels, and says whether any of them was clear.
 * @param {Int32Array} bits
 * @param {number} stride Words in a row.
 * @param {Patch} patch
 */
function cover(bits, stride, { x, y, width, height }) {
  const right = x + width - 1;
  let fresh = 0;

  for (let word = x >> 5; word <= right >> 5; word++) {
    const mask = (word === x >> 5 ? -1 << (x & 31) : -1) & (word === right >> 5 ? -1 >>> (31 - (right & 31)) : -1);

    for (let i = y * stride + word; i < (y + height) * stride; i += stride) {
      fresh |= mask & ~bits[i];
      bits[i] |= mask;
    }
  }
  return fresh !== 0;
}

/**
 * Those of patches[from..to) that later ones do not hide, oldest first. A key frame may be hours
 * back, so this is what keeps seeking quick: only what can be seen is decoded.
 * @param {Patch[]} patches
 * @param {number} from
 * @param {number} to
 */
export function visiblePatches(patches, from, to) {
  const { screenWidth, screenHeight } = patches[to - 1];
  const stride = Math.ceil(screenWidth / 32);
  const bits = new Int32Array(stride * screenHeight);
  const places = new Set();
  const visible = [];

  for (let i = to - 1; i >= from; i--) {
    const patch = patches[i];

    if (patch.screenWidth !== screenWidth || patch.screenHeight !== screenHeight) break;
    if (!places.has(patch.place) && cover(bits, stride, patch)) visible.push(patch);
    if (patch.width === screenWidth && patch.height === screenHeight) break;
    places.add(patch.place);
  }
  return visible.reverse();
}
