/** One class for each kind of error. */

export class DeskboxError extends Error {
  /** The API's name for what went wrong. A newer manager may send kinds that have no class here. */
  readonly kind: string;
  /** What else the manager said about it. */
  readonly data: Readonly<Record<string, unknown>>;

  constructor(message: string, data: Record<string, unknown> = {}, options?: ErrorOptions) {
    super(message, options);
    this.name = new.target.name;
    this.kind = typeof data.kind === "string" ? data.kind : "unknown";
    this.data = data;
  }
}

/** The message is not a JSON-RPC request. */
export class InvalidRequest extends DeskboxError {
  override readonly kind = "invalid_request";
}

/** The manager has no such method. */
export class UnknownMethod extends DeskboxError {
  override readonly kind = "unknown_method";
}

/** A parameter is unknown, missing, of the wrong type or out of range. */
export class InvalidParams extends DeskboxError {
  override readonly kind = "invalid_params";
}

/** Anything else. The manager's log has more. */
export class Internal extends DeskboxError {
  override readonly kind = "internal";
}

/** The token or ticket is wrong, or does not allow this. */
export class Forbidden extends DeskboxError {
  override readonly kind = "forbidden";
}

/** There is no such session, process or tab. */
export class NotFound extends DeskboxError {
  override readonly kind = "not_found";
}

/** The session has ended. */
export class SessionEnded extends DeskboxError {
  override readonly kind = "session_ended";
  /** Such as `destroyed`, `expired` or `crashed`. */
  readonly reason = this.data.reason as string | undefined;
}

/** There are too many sessions, calls or connections, or no memory to spare. */
export class Capacity extends DeskboxError {
  override readonly kind = "capacity";
}

/** A message, a value or an answer is past its limit. */
export class TooLarge extends DeskboxError {
  override readonly kind = "too_large";
}

/** One of the session's processes, or a page, did not answer. */
export class Timeout extends DeskboxError {
  override readonly kind = "timeout";
}

/** This kind of session, or this machine, cannot do it. */
export class Unsupported extends DeskboxError {
  override readonly kind = "unsupported";
}

/** The session is paused. */
export class Paused extends DeskboxError {
  override readonly kind = "paused";
}

/** A person has taken control, so input is refused. */
export class HumanInControl extends DeskboxError {
  override readonly kind = "human_in_control";
}

/** The element has gone. Read the page again. */
export class StaleRef extends DeskboxError {
  override readonly kind = "stale_ref";
}

/** The `setup` script failed. */
export class SetupFailed extends DeskboxError {
  override readonly kind = "setup_failed";
}

/** The path does not exist. */
export class FileNotFound extends DeskboxError {
  override readonly kind = "file_not_found";
}

/** The session's user may not do that to the file. */
export class PermissionDenied extends DeskboxError {
  override readonly kind = "permission_denied";
}

/** The path is a directory. */
export class IsDirectory extends DeskboxError {
  override readonly kind = "is_directory";
}

/** The path is relative, too long, or not that of a regular file. */
export class InvalidPath extends DeskboxError {
  override readonly kind = "invalid_path";
}

/** The session's disk is full. */
export class NoSpace extends DeskboxError {
  override readonly kind = "no_space";
}

/** A dialog has stopped the page. Answer it with `browser.dialog`. */
export class DialogOpen extends DeskboxError {
  override readonly kind = "dialog_open";
}

/** The tab's page has crashed. */
export class PageCrashed extends DeskboxError {
  override readonly kind = "page_crashed";
}

/** The page could not be loaded. */
export class LoadFailed extends DeskboxError {
  override readonly kind = "load_failed";
}

// The rest come from this package, never from a manager.

/** The connection ended before the answer came, so the call may have been carried out. */
export class ConnectionLost extends DeskboxError {
  override readonly kind = "connection_lost";
}

/** No manager could be found or reached. The call was not sent. */
export class NoManager extends DeskboxError {
  override readonly kind = "no_manager";
}

/** The server does not speak this package's version of the API. */
export class Incompatible extends DeskboxError {
  override readonly kind = "incompatible";
}

/** The client or the box has been closed. */
export class Closed extends DeskboxError {
  override readonly kind = "closed";
}

const CLASSES = new Map<unknown, typeof DeskboxError>([
  ["invalid_request", InvalidRequest],
  ["unknown_method", UnknownMethod],
  ["invalid_params", InvalidParams],
  ["internal", Internal],
  ["forbidden", Forbidden],
  ["not_found", NotFound],
  ["session_ended", SessionEnded],
  ["capacity", Capacity],
  ["too_large", TooLarge],
  ["timeout", Timeout],
  ["unsupported", Unsupported],
  ["paused", Paused],
  ["human_in_control", HumanInControl],
  ["stale_ref", StaleRef],
  ["setup_failed", SetupFailed],
  ["file_not_found", FileNotFound],
  ["permission_denied", PermissionDenied],
  ["is_directory", IsDirectory],
  ["invalid_path", InvalidPath],
  ["no_space", NoSpace],
  ["dialog_open", DialogOpen],
  ["page_crashed", PageCrashed],
  ["load_failed", LoadFailed],
]);

/** An error as the manager sends it. @internal */
export interface WireError {
  message: string;
  data?: Record<string, unknown>;
}

/** @internal */
export function fromWire({ message, data }: WireError): DeskboxError {
  return new (CLASSES.get(data?.kind) ?? DeskboxError)(message, data);
}
