/**
 * Puts what a session sends into a local directory, and nowhere else.
 *
 * Node has no openat. In its place, a name's parent has to be one that `makeDirectory` has made or
 * found to be no link. That stays true, since files and links arrive by rename, which never
 * replaces a directory with either.
 */

import { randomUUID } from "node:crypto";
import { chmod, lstat, mkdir, rename, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join, sep } from "node:path";

import { MODE_BITS } from "./copy.js";
import { InvalidPath } from "./errors.js";
import { nameToBytes } from "./filename.js";

/** Windows would drop a last dot or space, and take the other two for more than a name. */
const BAD_NAME = sep === "/" ? /^\.{0,2}$|\0/ : /^$|[. ]$|[\0\\:]/;
const BAD_TARGET = sep === "/" ? /^$|^\/|\0/ : /^$|^\/|[\0\\:]/;

export type Contents = Uint8Array | AsyncIterable<Uint8Array>;

/** `make` creates it under another name, so that `path` is whole or as it was. */
async function replace(path: string, make: (staged: Buffer) => Promise<void>): Promise<void> {
  const staged = nameToBytes(join(dirname(path), `.deskbox-${randomUUID()}`));

  try {
    await make(staged);
    await rename(staged, nameToBytes(path));
  } catch (error) {
    await rm(staged, { force: true });
    throw error;
  }
}

export function landFile(path: string, contents: Contents, mode: number): Promise<void> {
  return replace(path, async (staged) => {
    await writeFile(staged, contents, { flag: "wx", mode: 0o600 });
    await chmod(staged, mode & MODE_BITS);
  });
}

/** A `..` after a name may follow a link, so only leading ones can be judged. */
export function leadsInside(name: string, target: string): boolean {
  const parts = target.split("/").filter((part) => part !== "" && part !== ".");
  const ups = parts.filter((part) => part === "..").length;

  return !BAD_TARGET.test(target) && ups < name.split("/").length && !parts.includes("..", ups);
}

export function landLink(path: string, target: string): Promise<void> {
  return replace(path, (staged) => symlink(nameToBytes(target), staged));
}

export class Landing {
  /** From the name of each directory that is safe, with a last slash, to its local path. */
  readonly #directories = new Map<string, string>();
  /** Those that it made. Only their owner can enter them until `finish`. */
  readonly #made: { path: Buffer; mode: number }[] = [];

  /** The caller named the root, so it may be a link. Without `mode`, the umask decides. */
  async makeRoot(root: string, mode?: number): Promise<void> {
    const path = nameToBytes(root);
    const isNew = await mkdir(path, { recursive: true, mode: mode === undefined ? 0o777 : 0o700 });

    if (isNew && mode !== undefined) this.#made.push({ path, mode });
    this.#directories.set("", root);
  }

  /** The local path for a name that the session gave. */
  place(name: string): string {
    const last = name.slice(name.lastIndexOf("/") + 1);
    const parent = this.#directories.get(name.slice(0, name.length - last.length));

    if (parent !== undefined && !BAD_NAME.test(last)) return join(parent, last);
    throw new InvalidPath(`The session's name ${JSON.stringify(name)} leads outside the copy.`);
  }

  async makeDirectory(name: string, mode: number): Promise<void> {
    const place = this.place(name);
    const path = nameToBytes(place);

    try {
      await mkdir(path, 0o700);
      this.#made.push({ path, mode });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
      if (!(await lstat(path)).isDirectory()) {
        throw new InvalidPath(`${JSON.stringify(place)} is a link or a file, not a directory.`);
      }
    }
    this.#directories.set(`${name}/`, place);
  }

  async finish(): Promise<void> {
    for (const { path, mode } of [...this.#made].reverse()) await chmod(path, mode & MODE_BITS);
  }
}
