/** Where the manager is, found as the command line finds it. */

import { closeSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";

import { InvalidParams, PermissionDenied, NoManager } from "./errors.js";
import { isWriteLocked } from "./lock.js";

const SYSTEM_DIR = "/var/lib/deskbox";

export interface Options {
  /** Such as `http://127.0.0.1:7700`. Without it `DESKBOX_URL`, and then the local manager. */
  url?: string | undefined;
  /** The token or a ticket. Without it `DESKBOX_TOKEN`, and then that of the local manager. */
  token?: string | undefined;
  /** The local manager's `--state-dir`. Without it `DESKBOX_STATE_DIR`, and then the usual ones. */
  stateDir?: string | undefined;
  /** The authorities to trust, as PEM. Without it the file `DESKBOX_CA`, and then Node's own. */
  ca?: string | undefined;
  /** How long a call waits for a manager that has gone to come back. The default is 15,000. */
  reconnectMs?: number | undefined;
}

export interface Endpoint {
  /** With `http` or `https`, and no last slash. */
  url: string;
  token: string;
  ca: string | undefined;
}

/** A bad URL is not quoted: it may be a watch URL, with a ticket in it. */
function parseUrl(text: string, source: string): string {
  const http = text.replace(/^ws/, "http");

  if (!/^https?:\/\/[^?#@]+$/.test(http) || !URL.canParse(http)) {
    throw new InvalidParams(
      `${source} does not hold a manager's URL, such as http://127.0.0.1:7700.`,
    );
  }
  return new URL(http).href.replace(/\/+$/, "");
}

/** The token goes in a header, where a space or a line break would change its meaning. */
function parseToken(text: string, source: string): string {
  if (/^[!-~]+$/.test(text)) return text;
  throw new InvalidParams(`${source} does not hold a token, which is one word of printable ASCII.`);
}

function setting(options: Options, name: "url" | "token", parse: typeof parseUrl) {
  const variable = `DESKBOX_${name.toUpperCase()}`;
  const [given, inherited] = [options[name], process.env[variable]];

  if (given !== undefined) return parse(given, `The option ${name}`);
  return inherited ? parse(inherited, variable) : undefined;
}

/** The first line of a file, or nothing if it is missing or `counts` says no. */
function readLine(path: string, counts?: (fd: number) => boolean): string | undefined {
  let fd;
  try {
    fd = openSync(path, "r");
    return counts?.(fd) === false ? undefined : readFileSync(fd, "utf8").split("\n")[0];
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    if (code === "ENOENT") return undefined;
    throw new PermissionDenied(
      `Cannot read ${path} (${code}); run this as the user who started the manager, or set ` +
        "DESKBOX_URL and DESKBOX_TOKEN.",
      {},
      { cause },
    );
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** A manager that crashed has left its URL behind, and anybody may have that port by now. */
function servedUrl(directory: string): string | undefined {
  const path = join(directory, "url");
  const line = readLine(path, isWriteLocked);

  return line ? parseUrl(line, path) : undefined;
}

function storedToken(directory: string): string {
  const path = join(directory, "token");
  const line = readLine(path);

  if (line !== undefined) return parseToken(line, path);
  throw new PermissionDenied(`The manager keeps no token in ${directory}; set DESKBOX_TOKEN.`);
}

function authorities(url: string, options: Options): string | undefined {
  const path = process.env.DESKBOX_CA;
  if (options.ca !== undefined || !path || !url.startsWith("https:")) return options.ca;

  let pem;
  try {
    pem = readFileSync(path, "utf8");
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    throw new InvalidParams(`Cannot read DESKBOX_CA ${path} (${code}).`, {}, { cause });
  }
  if (pem.includes("-----BEGIN CERTIFICATE-----")) return pem;
  throw new InvalidParams(`DESKBOX_CA ${path} holds no certificates in PEM form.`);
}

function usualDirectories(): string[] {
  const { XDG_STATE_HOME, HOME } = process.env;

  if (XDG_STATE_HOME?.startsWith("/")) return [join(XDG_STATE_HOME, "deskbox"), SYSTEM_DIR];
  return HOME?.startsWith("/") ? [join(HOME, ".local/state/deskbox"), SYSTEM_DIR] : [SYSTEM_DIR];
}

function whatToDo(url: string | undefined, stateDir: string | undefined): string {
  if (url) {
    return `No local manager has the URL ${url}, so its token is not known; set DESKBOX_TOKEN too.`;
  }
  if (stateDir) {
    const command = `deskbox serve --state-dir ${stateDir}`;
    return `No manager is running in ${stateDir}; start one with \`${command}\`.`;
  }
  return (
    "No manager is running; start one with `deskbox serve`, or set DESKBOX_URL and DESKBOX_TOKEN."
  );
}

export function findEndpoint(options: Options): Endpoint {
  const url = setting(options, "url", parseUrl);
  const token = setting(options, "token", parseToken);
  if (url && token) return { url, token, ca: authorities(url, options) };

  const stateDir = options.stateDir ?? process.env.DESKBOX_STATE_DIR;
  for (const directory of stateDir ? [stateDir] : usualDirectories()) {
    const served = servedUrl(directory);
    if (served && (url ?? served) === served) {
      return { url: served, token: token ?? storedToken(directory), ca: undefined };
    }
  }
  throw new NoManager(whatToDo(url, stateDir));
}
