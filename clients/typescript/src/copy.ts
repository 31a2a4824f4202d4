/** What the two directions of a copy share. */

/** Files up to this size travel as calls, and larger ones through the files route. */
export const SMALL_MAX = 1 << 20;
/** Setuid, setgid and the sticky bit are not copied. */
export const MODE_BITS = 0o777;
const JOBS_MAX = 16;
const HOME = "/home/agent";

export interface Copied {
  /** Where the copy is. */
  path: string;
  /** Regular files. */
  files: number;
  /** Of all files, in bytes. */
  size: number;
  /** FIFOs, sockets and devices, and in a download the links that lead out of the copy. */
  skipped: string[];
}

/** @internal */
export function inSession(path: string): string {
  return path.startsWith("/") ? path : `${HOME}/${path}`;
}

/** @internal */
export type Job = () => Promise<void>;

/** Runs several at a time. After a failure it starts no more, and lets the rest end. @internal */
export async function runJobs(jobs: AsyncGenerator<Job>): Promise<void> {
  const work = async () => {
    for await (const job of jobs) await job();
  };

  for (const outcome of await Promise.allSettled(Array.from({ length: JOBS_MAX }, work))) {
    if (outcome.status === "rejected") throw outcome.reason;
  }
}
