/** From this machine to a session. Paths are in the API's form, local ones too. */

import type { Stats } from "node:fs";
import { lstat, open, readdir, readlink, stat } from "node:fs/promises";
import { basename } from "node:path";

import type { Box } from "./box.js";
import { type Copied, type Job, MODE_BITS, runJobs, SMALL_MAX } from "./copy.js";
import { FileNotFound, InvalidPath } from "./errors.js";
import { nameFromBytes, nameToBytes } from "./filename.js";
import { putFile } from "./transfer.js";

async function typeOf(box: Box, path: string): Promise<string | undefined> {
  try {
    return (await box.file.stat({ path, follow: true })).type;
  } catch (error) {
    if (error instanceof FileNotFound) return undefined;
    throw error;
  }
}

class Upload {
  readonly copied: Copied = { path: "", files: 0, size: 0, skipped: [] };
  /** The directories that it made. Their modes wait until they are filled. */
  readonly made = new Map<string, number>();

  constructor(readonly box: Box) {}

  async *jobs(local: string, remote: string, status: Stats): AsyncGenerator<Job> {
    if (status.isFile()) yield () => this.#sendFile(local, remote);
    else if (status.isSymbolicLink()) yield () => this.#sendLink(local, remote);
    else if (!status.isDirectory()) this.copied.skipped.push(local);
    else {
      await this.#makeDirectory(remote, status.mode & MODE_BITS);
      for (const bytes of await readdir(nameToBytes(local), "buffer")) {
        const name = `/${nameFromBytes(bytes)}`;
        yield* this.jobs(local + name, remote + name, await lstat(nameToBytes(local + name)));
      }
    }
  }

  async #makeDirectory(path: string, mode: number): Promise<void> {
    if (!(await typeOf(this.box, path))) this.made.set(path, mode);
    await this.box.file.mkdir({ path });
  }

  async #sendLink(local: string, path: string): Promise<void> {
    const target = nameFromBytes(await readlink(nameToBytes(local), "buffer"));

    await this.box.file.symlink({ path, target });
  }

  async #sendFile(local: string, path: string): Promise<void> {
    const file = await open(nameToBytes(local));

    try {
      const status = await file.stat();
      const { size } = status;
      const mode = status.mode & MODE_BITS;

      if (size > SMALL_MAX) await putFile(this.box.route, path, { file, size, mode });
      else await this.box.file.write({ path, data: await file.readFile(), mode });
      this.copied.files++;
      this.copied.size += size;
    } finally {
      await file.close();
    }
  }
}

async function isFolder(box: Box, path: string): Promise<boolean> {
  return path.endsWith("/") || (await typeOf(box, path)) === "directory";
}

export async function upload(box: Box, local: string, remote: string): Promise<Copied> {
  const copy = new Upload(box);
  const status = await stat(nameToBytes(local));

  if (!status.isFile() && !status.isDirectory()) {
    throw new InvalidPath(`${local} is neither a regular file nor a directory.`);
  }
  const goesInside = status.isFile() && (await isFolder(box, remote));

  copy.copied.path = goesInside ? `${remote.replace(/\/$/, "")}/${basename(local)}` : remote;
  await runJobs(copy.jobs(local, copy.copied.path, status));
  for (const [path, mode] of [...copy.made].reverse()) await box.file.mkdir({ path, mode });
  return copy.copied;
}
