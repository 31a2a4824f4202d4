/** From a session to this machine. Every name that the session gives goes through a Landing. */

import { lstat, mkdir, stat } from "node:fs/promises";
import { dirname, posix, resolve } from "node:path";

import type { FileStatResult as Entry } from "./api.js";
import type { Box } from "./box.js";
import { type Copied, type Job, runJobs, SMALL_MAX } from "./copy.js";
import { InvalidPath, PermissionDenied, TooLarge } from "./errors.js";
import { nameToBytes } from "./filename.js";
import { landFile, Landing, landLink, leadsInside } from "./landing.js";
import { getFile } from "./transfer.js";

const BYTES_MAX = 64 * 2 ** 30;
const ENTRIES_MAX = 1_000_000;

/** A session can claim to hold any amount. */
export interface DownloadOptions {
  /** The default is 64 GiB. */
  maxBytes?: number | undefined;
  /** Files, links and directories. The default is 1,000,000. */
  maxEntries?: number | undefined;
}

class Download {
  readonly copied: Copied = { path: "", files: 0, size: 0, skipped: [] };

  constructor(
    readonly box: Box,
    readonly limits: DownloadOptions,
  ) {}

  async fetchFile(remote: string, local: string, { size, mode }: Entry): Promise<void> {
    await landFile(local, this.#contents(remote, size), mode);
    this.copied.files++;
  }

  async *jobs(root: string, landing: Landing): AsyncGenerator<Job> {
    for await (const entry of this.#list(root)) {
      const remote = `${root}/${entry.name}`;
      const local = landing.place(entry.name);
      const { target = "" } = entry;
      const isSafeLink = entry.type === "symlink" && leadsInside(entry.name, target);

      if (entry.unreadable) throw new PermissionDenied(`Cannot read ${JSON.stringify(remote)}.`);
      if (entry.type === "directory") await landing.makeDirectory(entry.name, entry.mode);
      else if (entry.type === "file") yield () => this.fetchFile(remote, local, entry);
      else if (isSafeLink) yield () => landLink(local, target);
      else this.copied.skipped.push(remote);
    }
  }

  async *#list(path: string): AsyncGenerator<Entry> {
    const { maxEntries = ENTRIES_MAX } = this.limits;
    let count = 0;
    let after: string | undefined;

    do {
      const { entries, truncated } = await this.box.file.list({ path, recursive: true, after });

      count += entries.length;
      if (count > maxEntries) {
        throw new TooLarge(`${path} holds more than ${maxEntries} entries; raise maxEntries.`);
      }
      yield* entries;
      after = truncated ? entries.at(-1)?.name : undefined;
    } while (after !== undefined);
  }

  async *#contents(path: string, size: number): AsyncGenerator<Uint8Array> {
    const { maxBytes = BYTES_MAX } = this.limits;
    const { file, route } = this.box;
    const chunks = size > SMALL_MAX ? getFile(route, path) : [(await file.read({ path })).data];

    for await (const chunk of chunks) {
      this.copied.size += chunk.length;
      if (this.copied.size > maxBytes) {
        throw new TooLarge(`The copy is larger than ${maxBytes} bytes; raise maxBytes.`);
      }
      yield chunk;
    }
  }
}

async function isFolder(path: string): Promise<boolean> {
  const status = await stat(nameToBytes(path)).catch(() => undefined);

  return status?.isDirectory() ?? path.endsWith("/");
}

/** The place for a copy that was given none. An earlier copy may have left a link there. */
export async function ownName(remote: string): Promise<string> {
  const name = posix.basename(posix.normalize(remote));
  const status = await lstat(nameToBytes(name)).catch(() => undefined);

  if (name && !status?.isSymbolicLink()) return name;
  throw new InvalidPath(`Say where ${JSON.stringify(remote)} should go, in \`local\`.`);
}

export async function download(
  box: Box,
  remote: string,
  local: string,
  limits: DownloadOptions & { onlyFile?: boolean },
): Promise<Copied> {
  const copy = new Download(box, limits);
  const landing = new Landing();
  const top = await box.file.stat({ path: remote, follow: true });

  if (limits.onlyFile && top.type !== "file") {
    throw new InvalidPath(`${JSON.stringify(remote)} is no longer a file.`);
  }
  if (top.type !== "file" && top.type !== "directory") {
    throw new InvalidPath(`${JSON.stringify(remote)} is neither a regular file nor a directory.`);
  }
  await mkdir(nameToBytes(dirname(resolve(local))), { recursive: true });
  copy.copied.path = local;
  if (top.type === "directory") {
    await landing.makeRoot(resolve(local), top.mode);
    await runJobs(copy.jobs(remote, landing)).finally(() => landing.finish());
  } else if (await isFolder(local)) {
    await landing.makeRoot(resolve(local));
    copy.copied.path = landing.place(posix.basename(remote));
    await copy.fetchFile(remote, copy.copied.path, top);
  } else {
    await copy.fetchFile(remote, local, top);
  }
  return copy.copied;
}
