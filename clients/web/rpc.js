// JSON-RPC for the pages, by POST or on a WebSocket. See docs/api.md.

const CALL_TIMEOUT_MS = 10000;

/**
 * `kind` is one of the API's, or else `unauthorized` (HTTP 401), `foreign` (HTTP 403, for the page's
 * origin or host) or `unreachable` (no answer).
 */
export class RpcError extends Error {
  /**
   * @param {string} message
   * @param {{kind?: string, reason?: string}} data
   */
  constructor(message, { kind = "internal", reason = "" } = {}) {
    super(message);
    this.kind = kind;
    this.reason = reason;
  }
}

const unreachable = () => new RpcError("The manager does not answer.", { kind: "unreachable" });
const unauthorized = () => new RpcError("The credential is wrong or has expired.", { kind: "unauthorized" });

/**
 * One call. Unlike a WebSocket, it can tell why a credential was refused.
 * @param {string | URL} url
 * @param {string} credential The token or a ticket.
 * @param {string} method
 * @param {object} params
 * @returns {Promise<any>} The result. Rejects only with an RpcError.
 */
export async function post(url, credential, method, params = {}, timeoutMs = CALL_TIMEOUT_MS) {
  if (!/^[!-~]+$/.test(credential)) throw unauthorized();

  const response = await fetch(url, {
    method: "POST",
    headers: { Authorization: `Bearer ${credential}`, "Content-Type": "application/json" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    signal: AbortSignal.timeout(timeoutMs),
  }).catch(() => null);
  if (response?.status === 401) throw unauthorized();
  if (response?.status === 403)
    throw new RpcError("The manager does not answer at this address.", { kind: "foreign" });

  const answer = await response?.json().catch(() => null);
  if (answer?.error) throw new RpcError(answer.error.message, answer.error.data);
  if (answer?.result === undefined) throw unreachable();
  return answer.result;
}

/**
 * @param {string | URL} url An HTTP URL, which may be relative to the page.
 * @param {string} ticket
 */
export function socketUrl(url, ticket) {
  const result = new URL(url, location.href);

  result.protocol = result.protocol === "https:" ? "wss:" : "ws:";
  result.hash = "";
  result.searchParams.set("ticket", ticket);
  return result.href;
}

/** A WebSocket. A call that gets no answer in time closes it, since the link is then likely dead. */
export class Connection {
  #socket;
  #opened;
  #lastId = 0;
  #onClosed = () => {};
  /** @type {Map<number, (answer: any) => void>} */
  #waiting = new Map();

  /** @type {Promise<void>} Resolves once it has closed, or has failed to open. */
  closed = new Promise((resolve) => (this.#onClosed = resolve));

  /**
   * @param {string | URL} url As for socketUrl.
   * @param {string} ticket
   * @param {(method: string, params: any) => void} onNotification
   */
  constructor(url, ticket, onNotification) {
    this.#socket = new WebSocket(socketUrl(url, ticket));
    this.#opened = new Promise((resolve) => (this.#socket.onopen = resolve));
    this.#socket.onclose = () => this.close();
    this.#socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);

      if (message.method) onNotification(message.method, message.params);
      else this.#waiting.get(message.id)?.(message);
    };
  }

  /**
   * May be called at once: it waits for the socket to open.
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>} The result. Rejects only with an RpcError.
   */
  async call(method, params = {}, timeoutMs = CALL_TIMEOUT_MS) {
    if (this.#socket.readyState > WebSocket.OPEN) throw unreachable();

    const id = ++this.#lastId;
    const timer = setTimeout(() => this.close(), timeoutMs);
    this.#opened.then(() => this.#socket.send(JSON.stringify({ jsonrpc: "2.0", id, method, params })));

    const answer = await new Promise((resolve) => this.#waiting.set(id, resolve));
    clearTimeout(timer);
    this.#waiting.delete(id);
    if (!answer) throw unreachable();
    if (answer.error) throw new RpcError(answer.error.message, answer.error.data);
    return answer.result;
  }

  close() {
    this.#socket.close();
    for (const settle of this.#waiting.values()) settle(null);
    this.#onClosed();
  }
}
