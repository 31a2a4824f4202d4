/** Whether a file has an OFD write lock on it. Node has no fcntl, so this asks /proc. */

import { fstatSync, readFileSync } from "node:fs";

/** /proc/locks is read a page at a time, and skips a line when a lock goes between two pages. */
const READINGS = 3;

function field(text: string, name: string): string | undefined {
  return new RegExp(`^${name}:\\s*(\\d+)$`, "m").exec(text)?.[1];
}

/**
 * The file as /proc/locks names it, by the device of its superblock and its inode. stat gives other
 * numbers on btrfs and on some overlays, so they come from the descriptor and from its mount.
 */
function nameInLocks(fd: number): string | undefined {
  const info = readFileSync(`/proc/self/fdinfo/${fd}`, "latin1");
  const mounts = readFileSync("/proc/self/mountinfo", "latin1");
  const mount = new RegExp(`^${field(info, "mnt_id")} \\d+ (\\d+):(\\d+) `, "m").exec(mounts);
  const device = mount?.slice(1).map((part) => Number(part).toString(16).padStart(2, "0"));
  // fdinfo has `ino` from Linux 5.14 on.
  const inode = field(info, "ino") ?? fstatSync(fd, { bigint: true }).ino;

  return device && `${device.join(":")}:${inode}`;
}

export function isWriteLocked(fd: number): boolean {
  const name = nameInLocks(fd);
  const line = new RegExp(`^\\d+: OFDLCK +ADVISORY +WRITE +\\S+ ${name} `, "m");

  for (let reading = 0; name && reading < READINGS; reading++) {
    if (line.test(readFileSync("/proc/locks", "latin1"))) return true;
  }
  return false;
}
