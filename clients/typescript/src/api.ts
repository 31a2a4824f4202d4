// `make docs` writes this file from the manager's method table.

/** The result of a method that has nothing to say. */
export type Empty = Record<string, never>;

export interface CallOptions {
  /** Ends the waiting. A call that has been sent is still carried out. */
  signal?: AbortSignal | undefined;
}

export type Method = keyof Methods;
export type ParamsOf<M> = M extends Method ? Methods[M]["params"] : object;
export type ResultOf<M> = M extends Method ? Methods[M]["result"] : Record<string, unknown>;

type ActionOf<M> = M extends Method
  ? Empty extends ParamsOf<M>
    ? { method: M; params?: ParamsOf<M> }
    : { method: M; params: ParamsOf<M> }
  : never;

/** One action of a `step`. */
export type Action =
  | ActionOf<Extract<Method, `${ActionFamily}.${string}`>>
  | { method: "wait"; params: { ms: number } };

abstract class Caller {
  abstract call<M extends Method>(
    method: M,
    params?: ParamsOf<M>,
    options?: CallOptions,
  ): Promise<ResultOf<M>>;
}

type ActionFamily = "mouse" | "keyboard" | "clipboard" | "window" | "browser";

/** For these, an empty tail is an empty `data`. @internal */
export const ALWAYS_HAS_DATA = new Set([
  "screen.shot",
  "browser.shot",
  "browser.pdf",
  "file.read",
]);

export interface Methods {
  "session.create": { params: SessionCreateParams; result: SessionInfo };
  "session.get": { params: Empty; result: SessionGetResult };
  "session.list": { params: SessionListParams; result: SessionListResult };
  "session.destroy": { params: Empty; result: Empty };
  "session.ticket": { params: SessionTicketParams; result: SessionTicketResult };
  "session.revoke": { params: SessionRevokeParams; result: Empty };
  "session.extend": { params: SessionExtendParams; result: SessionExtendResult };
  "session.pause": { params: Empty; result: Empty };
  "session.resume": { params: Empty; result: Empty };
  "pool.set": { params: PoolSetParams; result: PoolSetResult };
  "pool.list": { params: Empty; result: PoolListResult };
  "image.list": { params: Empty; result: ImageListResult };
  "snapshot.list": { params: Empty; result: SnapshotListResult };
  "snapshot.delete": { params: SnapshotDeleteParams; result: Empty };
  "snapshot.create": { params: SnapshotCreateParams; result: SnapshotCreateResult };
  "screen.shot": { params: ScreenShotParams; result: ScreenShotResult };
  "screen.resize": { params: ScreenResizeParams; result: Empty };
  "mouse.move": { params: MouseMoveParams; result: MouseMoveResult };
  "mouse.position": { params: Empty; result: MousePositionResult };
  "mouse.click": { params: MouseClickParams; result: Empty };
  "mouse.down": { params: MouseDownParams; result: Empty };
  "mouse.up": { params: MouseUpParams; result: Empty };
  "mouse.drag": { params: MouseDragParams; result: Empty };
  "mouse.scroll": { params: MouseScrollParams; result: Empty };
  "keyboard.type": { params: KeyboardTypeParams; result: Empty };
  "keyboard.press": { params: KeyboardPressParams; result: Empty };
  "keyboard.down": { params: KeyboardDownParams; result: Empty };
  "keyboard.up": { params: KeyboardUpParams; result: Empty };
  "clipboard.get": { params: Empty; result: ClipboardGetResult };
  "clipboard.set": { params: ClipboardSetParams; result: Empty };
  "window.list": { params: Empty; result: WindowListResult };
  "window.focus": { params: WindowFocusParams; result: Empty };
  "window.close": { params: WindowCloseParams; result: Empty };
  "step": { params: StepParams; result: StepResult };
  "screen.wait": { params: ScreenWaitParams; result: ScreenWaitResult };
  "browser.navigate": { params: BrowserNavigateParams; result: BrowserNavigateResult };
  "browser.tabs": { params: BrowserTabsParams; result: BrowserTabsResult };
  "browser.open": { params: BrowserOpenParams; result: BrowserOpenResult };
  "browser.switch": { params: BrowserSwitchParams; result: BrowserSwitchResult };
  "browser.close": { params: BrowserCloseParams; result: BrowserCloseResult };
  "browser.dialog": { params: BrowserDialogParams; result: Empty };
  "browser.restart": { params: BrowserRestartParams; result: BrowserRestartResult };
  "browser.eval": { params: BrowserEvalParams; result: BrowserEvalResult };
  "browser.shot": { params: BrowserShotParams; result: BrowserShotResult };
  "browser.pdf": { params: BrowserPdfParams; result: BrowserPdfResult };
  "browser.console": { params: BrowserConsoleParams; result: BrowserConsoleResult };
  "browser.network": { params: BrowserNetworkParams; result: BrowserNetworkResult };
  "browser.read": { params: BrowserReadParams; result: BrowserReadResult };
  "browser.find": { params: BrowserFindParams; result: BrowserFindResult };
  "browser.text": { params: BrowserTextParams; result: BrowserTextResult };
  "browser.click": { params: BrowserClickParams; result: BrowserClickResult };
  "browser.hover": { params: BrowserHoverParams; result: BrowserHoverResult };
  "browser.scroll_to": { params: BrowserScrollToParams; result: BrowserScrollToResult };
  "browser.fill": { params: BrowserFillParams; result: BrowserFillResult };
  "browser.upload": { params: BrowserUploadParams; result: Empty };
  "browser.downloads": { params: BrowserDownloadsParams; result: BrowserDownloadsResult };
  "exec.run": { params: ExecRunParams; result: ExecRunResult };
  "exec.start": { params: ExecStartParams; result: ExecStartResult };
  "exec.attach": { params: ExecAttachParams; result: ExecAttachResult };
  "exec.detach": { params: ExecDetachParams; result: Empty };
  "exec.write": { params: ExecWriteParams; result: Empty };
  "exec.signal": { params: ExecSignalParams; result: Empty };
  "exec.resize": { params: ExecResizeParams; result: Empty };
  "exec.wait": { params: ExecWaitParams; result: ExecWaitResult };
  "exec.list": { params: Empty; result: ExecListResult };
  "file.read": { params: FileReadParams; result: FileReadResult };
  "file.write": { params: FileWriteParams; result: FileWriteResult };
  "file.list": { params: FileListParams; result: FileListResult };
  "file.stat": { params: FileStatParams; result: FileStatResult };
  "file.mkdir": { params: FileMkdirParams; result: Empty };
  "file.symlink": { params: FileSymlinkParams; result: Empty };
  "file.baseline": { params: FileBaselineParams; result: Empty };
  "file.edit": { params: FileEditParams; result: FileEditResult };
  "file.remove": { params: FileRemoveParams; result: Empty };
  "file.move": { params: FileMoveParams; result: Empty };
  "file.changes": { params: FileChangesParams; result: FileChangesResult };
  "file.glob": { params: FileGlobParams; result: FileGlobResult };
  "file.grep": { params: FileGrepParams; result: FileGrepResult };
  "port.list": { params: Empty; result: PortListResult };
  "port.expose": { params: PortExposeParams; result: Empty };
  "port.close": { params: PortCloseParams; result: Empty };
  "egress.get": { params: Empty; result: EgressGetResult };
  "egress.set": { params: EgressSetParams; result: EgressSetResult };
  "egress.edit": { params: EgressEditParams; result: EgressEditResult };
  "egress.answer": { params: EgressAnswerParams; result: EgressAnswerResult };
  "egress.log": { params: EgressLogParams; result: EgressLogResult };
  "events.subscribe": { params: EventsSubscribeParams; result: EventsSubscribeResult };
  "control.take": { params: ControlTakeParams; result: ControlTakeResult };
  "control.release": { params: Empty; result: ControlReleaseResult };
  "control.request": { params: ControlRequestParams; result: ControlRequestResult };
  "control.get": { params: Empty; result: ControlGetResult };
  "console.code": { params: ConsoleCodeParams; result: ConsoleCodeResult };
  "console.pass": { params: Empty; result: ConsolePassResult };
  "node.get": { params: Empty; result: NodeGetResult };
  "node.drain": { params: NodeDrainParams; result: NodeDrainResult };
  "node.undrain": { params: Empty; result: NodeUndrainResult };
  "rpc.discover": { params: Empty; result: RpcDiscoverResult };
}

export abstract class ManagerMethods extends Caller {
  /** Describe the sessions that have not ended. */
  readonly list = (params?: SessionListParams, options?: CallOptions): Promise<SessionListResult> =>
    this.call("session.list", params, options);

  readonly console = {
    /** Make a link that signs one tab in to the page of all sessions. */
    code: (params?: ConsoleCodeParams, options?: CallOptions): Promise<ConsoleCodeResult> =>
      this.call("console.code", params, options),
    /** Trade a code, sent in place of the token, for a pass. */
    pass: (params?: Empty, options?: CallOptions): Promise<ConsolePassResult> =>
      this.call("console.pass", params, options),
  };

  readonly image = {
    /** Describe the images in the store. */
    list: (params?: Empty, options?: CallOptions): Promise<ImageListResult> =>
      this.call("image.list", params, options),
  };

  readonly node = {
    /** Say whether this manager serves or drains. */
    get: (params?: Empty, options?: CallOptions): Promise<NodeGetResult> =>
      this.call("node.get", params, options),
    /**
     * Drain this manager: it refuses new sessions, and exits when the last one has ended. It
     * answers at once, and may be repeated.
     */
    drain: (params?: NodeDrainParams, options?: CallOptions): Promise<NodeDrainResult> =>
      this.call("node.drain", params, options),
    /** Call a drain off. May be repeated. */
    undrain: (params?: Empty, options?: CallOptions): Promise<NodeUndrainResult> =>
      this.call("node.undrain", params, options),
  };

  readonly pool = {
    /**
     * Keep sessions warm, so that `session.create` answers at once. It does not wait for
     * them.
     */
    set: (params: PoolSetParams, options?: CallOptions): Promise<PoolSetResult> =>
      this.call("pool.set", params, options),
    /** Describe the pools of warm sessions. */
    list: (params?: Empty, options?: CallOptions): Promise<PoolListResult> =>
      this.call("pool.list", params, options),
  };

  readonly rpc = {
    /** Describe every method, as an OpenRPC document. */
    discover: (params?: Empty, options?: CallOptions): Promise<RpcDiscoverResult> =>
      this.call("rpc.discover", params, options),
  };

  readonly snapshot = {
    /** Describe the snapshots in the store. */
    list: (params?: Empty, options?: CallOptions): Promise<SnapshotListResult> =>
      this.call("snapshot.list", params, options),
    /**
     * Remove a snapshot's name. Its files stay while a session or another snapshot needs
     * them.
     */
    delete: (params: SnapshotDeleteParams, options?: CallOptions): Promise<Empty> =>
      this.call("snapshot.delete", params, options),
  };
}

export abstract class BoxMethods extends Caller {
  /** Describe a session. */
  readonly get = (params?: Empty, options?: CallOptions): Promise<SessionGetResult> =>
    this.call("session.get", params, options);

  /** Make a credential for one session and one role. */
  readonly ticket = (params: SessionTicketParams, options?: CallOptions): Promise<SessionTicketResult> =>
    this.call("session.ticket", params, options);

  /** Take a ticket back. Its connections close, and it loses control. */
  readonly revoke = (params?: SessionRevokeParams, options?: CallOptions): Promise<Empty> =>
    this.call("session.revoke", params, options);

  /** Move the end of a session, to later or to sooner. */
  readonly extend = (params: SessionExtendParams, options?: CallOptions): Promise<SessionExtendResult> =>
    this.call("session.extend", params, options);

  /** Freeze a session, so that it uses no CPU. May be repeated. */
  readonly pause = (params?: Empty, options?: CallOptions): Promise<Empty> =>
    this.call("session.pause", params, options);

  /** Let a paused session go on where it stopped. May be repeated. */
  readonly resume = (params?: Empty, options?: CallOptions): Promise<Empty> =>
    this.call("session.resume", params, options);

  /** Act, wait for the screen to settle, and take a screenshot. */
  readonly step = (params?: StepParams, options?: CallOptions): Promise<StepResult> =>
    this.call("step", params, options);

  readonly browser = {
    /** Send a tab to a page, and answer once that has loaded. */
    navigate: (params?: BrowserNavigateParams, options?: CallOptions): Promise<BrowserNavigateResult> =>
      this.call("browser.navigate", params, options),
    /** List the tabs. */
    tabs: (params?: BrowserTabsParams, options?: CallOptions): Promise<BrowserTabsResult> =>
      this.call("browser.tabs", params, options),
    /** Open a new tab in front, and answer once its page has loaded. */
    open: (params?: BrowserOpenParams, options?: CallOptions): Promise<BrowserOpenResult> =>
      this.call("browser.open", params, options),
    /** Bring a tab and its window to the front. */
    switch: (params: BrowserSwitchParams, options?: CallOptions): Promise<BrowserSwitchResult> =>
      this.call("browser.switch", params, options),
    /** Close a tab, without asking its page. A blank one replaces the last. */
    close: (params?: BrowserCloseParams, options?: CallOptions): Promise<BrowserCloseResult> =>
      this.call("browser.close", params, options),
    /** Answer a page's alert, confirm, prompt or question before leaving. */
    dialog: (params: BrowserDialogParams, options?: CallOptions): Promise<Empty> =>
      this.call("browser.dialog", params, options),
    /** Start the browser anew on its profile, with its tabs under new ids. */
    restart: (params?: BrowserRestartParams, options?: CallOptions): Promise<BrowserRestartResult> =>
      this.call("browser.restart", params, options),
    /** Run JavaScript in the page's own world. */
    eval: (params: BrowserEvalParams, options?: CallOptions): Promise<BrowserEvalResult> =>
      this.call("browser.eval", params, options),
    /** Take a picture of a page, also in a tab that is not in front. */
    shot: (params?: BrowserShotParams, options?: CallOptions): Promise<BrowserShotResult> =>
      this.call("browser.shot", params, options),
    /** Print a page as a PDF. */
    pdf: (params?: BrowserPdfParams, options?: CallOptions): Promise<BrowserPdfResult> =>
      this.call("browser.pdf", params, options),
    /** Read a tab's console: messages, exceptions and the browser's remarks. */
    console: (params?: BrowserConsoleParams, options?: CallOptions): Promise<BrowserConsoleResult> =>
      this.call("browser.console", params, options),
    /** List the requests that a tab has made. */
    network: (params?: BrowserNetworkParams, options?: CallOptions): Promise<BrowserNetworkResult> =>
      this.call("browser.network", params, options),
    /**
     * Read the page's accessibility tree, with a mark such as `[ref_7]` on each element that
     * can be used.
     */
    read: (params?: BrowserReadParams, options?: CallOptions): Promise<BrowserReadResult> =>
      this.call("browser.read", params, options),
    /** Find the elements that a few words describe. */
    find: (params: BrowserFindParams, options?: CallOptions): Promise<BrowserFindResult> =>
      this.call("browser.find", params, options),
    /** Read the text of the whole page. */
    text: (params?: BrowserTextParams, options?: CallOptions): Promise<BrowserTextResult> =>
      this.call("browser.text", params, options),
    /** Scroll an element into view, and click it. */
    click: (params: BrowserClickParams, options?: CallOptions): Promise<BrowserClickResult> =>
      this.call("browser.click", params, options),
    /** Scroll an element into view, and move the page's pointer onto it. */
    hover: (params: BrowserHoverParams, options?: CallOptions): Promise<BrowserHoverResult> =>
      this.call("browser.hover", params, options),
    /** Scroll an element to the middle of the view. */
    scroll_to: (params: BrowserScrollToParams, options?: CallOptions): Promise<BrowserScrollToResult> =>
      this.call("browser.scroll_to", params, options),
    /** Set the value of a field, a select, a check box or an editable element. */
    fill: (params: BrowserFillParams, options?: CallOptions): Promise<BrowserFillResult> =>
      this.call("browser.fill", params, options),
    /** Give files to a file input, or to the button that opens one. */
    upload: (params: BrowserUploadParams, options?: CallOptions): Promise<Empty> =>
      this.call("browser.upload", params, options),
    /** List the browser's downloads. */
    downloads: (params?: BrowserDownloadsParams, options?: CallOptions): Promise<BrowserDownloadsResult> =>
      this.call("browser.downloads", params, options),
  };

  readonly clipboard = {
    /** Read the text on the clipboard. */
    get: (params?: Empty, options?: CallOptions): Promise<ClipboardGetResult> =>
      this.call("clipboard.get", params, options),
    /** Put text on the clipboard. */
    set: (params: ClipboardSetParams, options?: CallOptions): Promise<Empty> =>
      this.call("clipboard.set", params, options),
  };

  readonly control = {
    /** Take control. Everyone else's input then gets `human_in_control`. */
    take: (params?: ControlTakeParams, options?: CallOptions): Promise<ControlTakeResult> =>
      this.call("control.take", params, options),
    /** Hand control back, with no key held. For the holder and the token. */
    release: (params?: Empty, options?: CallOptions): Promise<ControlReleaseResult> =>
      this.call("control.release", params, options),
    /** Ask for a person's help, and answer once one has had control and it is back. */
    request: (params: ControlRequestParams, options?: CallOptions): Promise<ControlRequestResult> =>
      this.call("control.request", params, options),
    /** Say whether a person has control, or is asked to take it. */
    get: (params?: Empty, options?: CallOptions): Promise<ControlGetResult> =>
      this.call("control.get", params, options),
  };

  readonly egress = {
    /** Show which hosts the session may reach. */
    get: (params?: Empty, options?: CallOptions): Promise<EgressGetResult> =>
      this.call("egress.get", params, options),
    /**
     * Replace the given parts of the policy, and cut the connections that it no longer
     * allows.
     */
    set: (params?: EgressSetParams, options?: CallOptions): Promise<EgressSetResult> =>
      this.call("egress.set", params, options),
    /** Add or remove some rules, and keep the others. It takes effect as `egress.set` does. */
    edit: (params?: EgressEditParams, options?: CallOptions): Promise<EgressEditResult> =>
      this.call("egress.edit", params, options),
    /** Settle the connections that `ask` holds, and add a rule to the policy. */
    answer: (params: EgressAnswerParams, options?: CallOptions): Promise<EgressAnswerResult> =>
      this.call("egress.answer", params, options),
    /** Show what the session tried to reach, and what was decided. */
    log: (params?: EgressLogParams, options?: CallOptions): Promise<EgressLogResult> =>
      this.call("egress.log", params, options),
  };

  readonly exec = {
    /** Run a command, and answer when it exits. A timeout is a result, not an error. */
    run: (params?: ExecRunParams, options?: CallOptions): Promise<ExecRunResult> =>
      this.call("exec.run", params, options),
    /**
     * Start a long-running process. On a WebSocket, the notifications `exec.output` and
     * `exec.exit` follow.
     */
    start: (params?: ExecStartParams, options?: CallOptions): Promise<ExecStartResult> =>
      this.call("exec.start", params, options),
    /** Have a process's recent output replayed on this WebSocket, and follow it. */
    attach: (params: ExecAttachParams, options?: CallOptions): Promise<ExecAttachResult> =>
      this.call("exec.attach", params, options),
    /** Stop a process's notifications on this WebSocket. The process runs on. */
    detach: (params: ExecDetachParams, options?: CallOptions): Promise<Empty> =>
      this.call("exec.detach", params, options),
    /**
     * Write to a process's standard input. It answers once the process has at most 1 MiB
     * left to read.
     */
    write: (params: ExecWriteParams, options?: CallOptions): Promise<Empty> =>
      this.call("exec.write", params, options),
    /** Signal a process and its process group. `KILL` ends all that it started. */
    signal: (params: ExecSignalParams, options?: CallOptions): Promise<Empty> =>
      this.call("exec.signal", params, options),
    /** Change the size of a process's terminal. */
    resize: (params: ExecResizeParams, options?: CallOptions): Promise<Empty> =>
      this.call("exec.resize", params, options),
    /** Wait for a process to end, and get its recent output. */
    wait: (params: ExecWaitParams, options?: CallOptions): Promise<ExecWaitResult> =>
      this.call("exec.wait", params, options),
    /** List the processes of `exec.start`: those that run, and the latest to end. */
    list: (params?: Empty, options?: CallOptions): Promise<ExecListResult> =>
      this.call("exec.list", params, options),
  };

  readonly file = {
    /** Read a file, with the rights of `agent`. */
    read: (params: FileReadParams, options?: CallOptions): Promise<FileReadResult> =>
      this.call("file.read", params, options),
    /** Write a whole file or nothing, as `agent`. Missing parents are made. */
    write: (params: FileWriteParams, options?: CallOptions): Promise<FileWriteResult> =>
      this.call("file.write", params, options),
    /** List a directory, following no link below it. */
    list: (params: FileListParams, options?: CallOptions): Promise<FileListResult> =>
      this.call("file.list", params, options),
    /** Describe one file, directory or link. */
    stat: (params: FileStatParams, options?: CallOptions): Promise<FileStatResult> =>
      this.call("file.stat", params, options),
    /** Make a directory and its missing parents. One that exists is no error. */
    mkdir: (params: FileMkdirParams, options?: CallOptions): Promise<Empty> =>
      this.call("file.mkdir", params, options),
    /** Make a symbolic link and its parents, in place of anything but a directory. */
    symlink: (params: FileSymlinkParams, options?: CallOptions): Promise<Empty> =>
      this.call("file.symlink", params, options),
    /** Keep a copy of the directory `/mnt/NAME`, as the original that its changes count from. */
    baseline: (params: FileBaselineParams, options?: CallOptions): Promise<Empty> =>
      this.call("file.baseline", params, options),
    /** Replace exact text in a file, all or nothing. */
    edit: (params: FileEditParams, options?: CallOptions): Promise<FileEditResult> =>
      this.call("file.edit", params, options),
    /** Remove a file, a link or a directory. */
    remove: (params: FileRemoveParams, options?: CallOptions): Promise<Empty> =>
      this.call("file.remove", params, options),
    /** Rename a file, a link or a directory. Missing parents are made. */
    move: (params: FileMoveParams, options?: CallOptions): Promise<Empty> =>
      this.call("file.move", params, options),
    /** List what was added, modified or deleted since the session began. */
    changes: (params: FileChangesParams, options?: CallOptions): Promise<FileChangesResult> =>
      this.call("file.changes", params, options),
    /** Find files and directories by name. */
    glob: (params: FileGlobParams, options?: CallOptions): Promise<FileGlobResult> =>
      this.call("file.glob", params, options),
    /** Find the lines that match a pattern, in a file or a tree. */
    grep: (params: FileGrepParams, options?: CallOptions): Promise<FileGrepResult> =>
      this.call("file.grep", params, options),
  };

  readonly keyboard = {
    /** Type text, as real key events. */
    type: (params: KeyboardTypeParams, options?: CallOptions): Promise<Empty> =>
      this.call("keyboard.type", params, options),
    /** Press and release keys. */
    press: (params: KeyboardPressParams, options?: CallOptions): Promise<Empty> =>
      this.call("keyboard.press", params, options),
    /** Press a key, and leave it down. */
    down: (params: KeyboardDownParams, options?: CallOptions): Promise<Empty> =>
      this.call("keyboard.down", params, options),
    /** Release a key. */
    up: (params: KeyboardUpParams, options?: CallOptions): Promise<Empty> =>
      this.call("keyboard.up", params, options),
  };

  readonly mouse = {
    /** Move the pointer. */
    move: (params: MouseMoveParams, options?: CallOptions): Promise<MouseMoveResult> =>
      this.call("mouse.move", params, options),
    /** Say where the pointer is. */
    position: (params?: Empty, options?: CallOptions): Promise<MousePositionResult> =>
      this.call("mouse.position", params, options),
    /** Click at a point, or where the pointer is. */
    click: (params?: MouseClickParams, options?: CallOptions): Promise<Empty> =>
      this.call("mouse.click", params, options),
    /** Press a button, and leave it down. */
    down: (params?: MouseDownParams, options?: CallOptions): Promise<Empty> =>
      this.call("mouse.down", params, options),
    /** Release a button. */
    up: (params?: MouseUpParams, options?: CallOptions): Promise<Empty> =>
      this.call("mouse.up", params, options),
    /** Press a button, move along a path, and release it. */
    drag: (params: MouseDragParams, options?: CallOptions): Promise<Empty> =>
      this.call("mouse.drag", params, options),
    /** Turn the wheel at a point, or where the pointer is. */
    scroll: (params?: MouseScrollParams, options?: CallOptions): Promise<Empty> =>
      this.call("mouse.scroll", params, options),
  };

  readonly port = {
    /** List the TCP ports that listen in the session, over IPv4 or IPv6. */
    list: (params?: Empty, options?: CallOptions): Promise<PortListResult> =>
      this.call("port.list", params, options),
    /**
     * Listen on the session's loopback for as long as this WebSocket lasts. Each caller
     * raises the notification `port.connection`, to be taken up by its `id`.
     */
    expose: (params: PortExposeParams, options?: CallOptions): Promise<Empty> =>
      this.call("port.expose", params, options),
    /** Stop listening on an exposed port. Connections that were taken up go on. */
    close: (params: PortCloseParams, options?: CallOptions): Promise<Empty> =>
      this.call("port.close", params, options),
  };

  readonly screen = {
    /** Take a screenshot. */
    shot: (params?: ScreenShotParams, options?: CallOptions): Promise<ScreenShotResult> =>
      this.call("screen.shot", params, options),
    /** Change the size of the screen, and wait until the windows have followed. */
    resize: (params: ScreenResizeParams, options?: CallOptions): Promise<Empty> =>
      this.call("screen.resize", params, options),
    /** Wait until the screen has settled, or until it changes. */
    wait: (params?: ScreenWaitParams, options?: CallOptions): Promise<ScreenWaitResult> =>
      this.call("screen.wait", params, options),
  };

  readonly snapshot = {
    /**
     * Save the session's files and its browser's logins as a snapshot. Processes and memory
     * are not saved.
     */
    create: (params: SnapshotCreateParams, options?: CallOptions): Promise<SnapshotCreateResult> =>
      this.call("snapshot.create", params, options),
  };

  readonly window = {
    /** List the windows. */
    list: (params?: Empty, options?: CallOptions): Promise<WindowListResult> =>
      this.call("window.list", params, options),
    /** Raise a window, and send keys to it. */
    focus: (params: WindowFocusParams, options?: CallOptions): Promise<Empty> =>
      this.call("window.focus", params, options),
    /** Close a window, as its close button does. */
    close: (params: WindowCloseParams, options?: CallOptions): Promise<Empty> =>
      this.call("window.close", params, options),
  };
}

export interface SessionCreateParams {
  /**
   * The screen of a `headless` session is exactly the page. A `shell` has no screen and no
   * browser. Default: `"desktop"`.
   */
  kind?: "desktop" | "headless" | "shell" | undefined;
  /** Of the screen, in pixels. Default: `1280`. */
  width?: number | undefined;
  /** Of the screen, in pixels. Default: `800`. */
  height?: number | undefined;
  /** What the browser opens. Without it, a blank page. */
  url?: string | undefined;
  /** An image, or `/usr` for the host's. Default the manager's. */
  image?: string | undefined;
  /** A snapshot to start from. It brings its own image. */
  snapshot?: string | undefined;
  /** Names of the manager's shared folders, each at `/mnt/NAME`. */
  shares?: readonly string[] | undefined;
  /** Egress rules. With none there is no network. Default: `[]`. */
  allow?: readonly string[] | undefined;
  /** Egress rules that win over `allow`. Default: `[]`. */
  deny?: readonly string[] | undefined;
  /**
   * Once it is ready, hold a connection that no rule matches for `egress.answer`. Default:
   * `false`.
   */
  ask?: boolean | undefined;
  /** An HTTP proxy in place of the manager's. Never shown again. */
  upstream_proxy?: string | undefined;
  /** Credentials that the session uses, and never sees. */
  secrets?: ReadonlyArray<{
    /** The variable that holds its placeholder. */
    name: string;
    /** It is never shown again. */
    value: string;
    /** One exact name, with `:PORT` if that is not 443. */
    host: string;
    /** The only header that gets it. Default: `"Authorization"`. */
    header?: string | undefined;
  }> | undefined;
  /** A language and a region, for the browser and for commands. Default: `"en-US"`. */
  locale?: string | undefined;
  /** An IANA name, such as `Europe/Berlin`, for both too. Default: `"UTC"`. */
  timezone?: string | undefined;
  /** A script that runs before `url` is opened. */
  setup?: string | undefined;
  /** How long `setup` may take. Default: `1800`. */
  setup_timeout_s?: number | undefined;
  /** Whether to record its screen and events. Default: `false`. */
  record?: boolean | undefined;
  /** MiB at which the recording stops. Default: `256`. */
  record_mb?: number | undefined;
  /** Variables for commands. The browser does not get them. */
  env?: Record<string, string> | undefined;
  /** Your own notes, which `session.list` can select by. Default: `{}`. */
  labels?: Record<string, string> | undefined;
  /** Seconds until the session is destroyed. Default: `3600`. */
  ttl_s?: number | undefined;
  /** Seconds without use after which it is too. */
  idle_s?: number | undefined;
  /**
   * Memory in MiB, with the files that are kept there. A browser needs 256. Default:
   * `4096`.
   */
  memory_mb?: number | undefined;
  /** MiB for files, by default half the memory. Above two thirds they are on disk. */
  disk_mb?: number | undefined;
  /** How many CPUs' worth of time it may use. Default: `2`. */
  cpus?: number | undefined;
  /** Processes and threads. A browser needs 256. Default: `2048`. */
  pids?: number | undefined;
  /** Whether it gets the host's GPUs. Default: `false`. */
  gpu?: boolean | undefined;
}

export interface SessionInfo {
  /** The session's id. */
  id: string;
  /** As it was created. */
  kind: string;
  /** `running` or `paused`. */
  state: string;
  /** Whether it came from the pool. */
  warm: boolean;
  /** Null on the host's `/usr`. */
  image: string | null;
  /** What it started from, or null. */
  snapshot: string | null;
  /** The names of its shared folders. */
  shares: string[];
  /** Only if its snapshot's base has changed. */
  warning?: string;
  /** Null with no screen. */
  width: number | null;
  /** Null with no screen. */
  height: number | null;
  /** Seconds since the epoch. */
  expires_at: number | null;
  /** Null with no such limit. */
  idle_s: number | null;
  /** A limit that is not enforced is null. */
  limits: {
    /** MiB. */
    memory_mb: number | null;
    /** MiB. */
    disk_mb: number | null;
    /** CPUs. */
    cpus: number | null;
    /** Processes and threads. */
    pids: number | null;
  } | null;
  /** What it uses now. */
  usage: {
    /** MiB. */
    memory_mb: number | null;
    /** MiB. */
    disk_mb: number | null;
    /** CPUs. */
    cpus: number | null;
    /** Processes and threads. */
    pids: number | null;
  } | null;
  /** Null without `record`. */
  recording: {
    /** `recording` or `stopped`. */
    state: string;
    /** Why it has stopped: `size_limit`, `no_space` or `error`. */
    reason?: string;
    /** Its `record_mb`. */
    limit_mb: number;
  } | null;
  /** As it was created. */
  labels: Record<string, string>;
  /** From each secret's name to its placeholder. */
  secrets: Record<string, string>;
  /** The watch page with a `view` ticket. For the token only. */
  watch_url?: string;
  /** The same with a `control` ticket. A pass gets it too. */
  control_url?: string;
  /** The browser's CDP WebSocket with an `agent` ticket. For the token only. */
  cdp_url?: string;
}

export type SessionGetResult = SessionInfo;

export interface SessionListParams {
  /** Only the sessions that have all of these. */
  labels?: Record<string, string> | undefined;
}

export interface SessionListResult {
  /** Each as from `session.get`. */
  sessions: SessionInfo[];
  /** In a fleet, the one node whose sessions these are. */
  node?: string;
}

export interface SessionTicketParams {
  /** What its holder may do. */
  role: "view" | "control" | "agent";
  /** Seconds until it expires. Without it, it lasts as the session does. */
  ttl_s?: number | undefined;
}

export interface SessionTicketResult {
  /** Use it in place of the token. */
  ticket: string;
}

export interface SessionRevokeParams {
  /** From `session.ticket`, or from one of the session's URLs. */
  ticket?: string | undefined;
  /** Instead, every ticket that the session has given out. Default: `false`. */
  all?: boolean | undefined;
}

export interface SessionExtendParams {
  /** Seconds from now until the session is destroyed. */
  ttl_s: number;
}

export interface SessionExtendResult {
  /** Seconds since the epoch. */
  expires_at: number;
}

export interface PoolSetParams {
  /** How many to keep warm. 0 removes the pool. */
  size: number;
  /** Parameters of `session.create`. Those that a claim adds are not kept. Default: `{}`. */
  like?: {
    /**
     * The screen of a `headless` session is exactly the page. A `shell` has no screen and no
     * browser. Default: `"desktop"`.
     */
    kind?: "desktop" | "headless" | "shell" | undefined;
    /** Of the screen, in pixels. Default: `1280`. */
    width?: number | undefined;
    /** Of the screen, in pixels. Default: `800`. */
    height?: number | undefined;
    /** What the browser opens. Without it, a blank page. */
    url?: string | undefined;
    /** An image, or `/usr` for the host's. Default the manager's. */
    image?: string | undefined;
    /** A snapshot to start from. It brings its own image. */
    snapshot?: string | undefined;
    /** Names of the manager's shared folders, each at `/mnt/NAME`. */
    shares?: readonly string[] | undefined;
    /** Egress rules. With none there is no network. Default: `[]`. */
    allow?: readonly string[] | undefined;
    /** Egress rules that win over `allow`. Default: `[]`. */
    deny?: readonly string[] | undefined;
    /**
     * Once it is ready, hold a connection that no rule matches for `egress.answer`. Default:
     * `false`.
     */
    ask?: boolean | undefined;
    /** An HTTP proxy in place of the manager's. Never shown again. */
    upstream_proxy?: string | undefined;
    /** Credentials that the session uses, and never sees. */
    secrets?: ReadonlyArray<{
      /** The variable that holds its placeholder. */
      name: string;
      /** It is never shown again. */
      value: string;
      /** One exact name, with `:PORT` if that is not 443. */
      host: string;
      /** The only header that gets it. Default: `"Authorization"`. */
      header?: string | undefined;
    }> | undefined;
    /** A language and a region, for the browser and for commands. Default: `"en-US"`. */
    locale?: string | undefined;
    /** An IANA name, such as `Europe/Berlin`, for both too. Default: `"UTC"`. */
    timezone?: string | undefined;
    /** A script that runs before `url` is opened. */
    setup?: string | undefined;
    /** How long `setup` may take. Default: `1800`. */
    setup_timeout_s?: number | undefined;
    /** Whether to record its screen and events. Default: `false`. */
    record?: boolean | undefined;
    /** MiB at which the recording stops. Default: `256`. */
    record_mb?: number | undefined;
    /** Variables for commands. The browser does not get them. */
    env?: Record<string, string> | undefined;
    /** Your own notes, which `session.list` can select by. Default: `{}`. */
    labels?: Record<string, string> | undefined;
    /** Seconds until the session is destroyed. Default: `3600`. */
    ttl_s?: number | undefined;
    /** Seconds without use after which it is too. */
    idle_s?: number | undefined;
    /**
     * Memory in MiB, with the files that are kept there. A browser needs 256. Default:
     * `4096`.
     */
    memory_mb?: number | undefined;
    /** MiB for files, by default half the memory. Above two thirds they are on disk. */
    disk_mb?: number | undefined;
    /** How many CPUs' worth of time it may use. Default: `2`. */
    cpus?: number | undefined;
    /** Processes and threads. A browser needs 256. Default: `2048`. */
    pids?: number | undefined;
    /** Whether it gets the host's GPUs. Default: `false`. */
    gpu?: boolean | undefined;
  } | undefined;
}

export interface PoolSetResult {
  /** Every pool. */
  pools: Array<{
    /** What its sessions are warmed with. */
    like: unknown;
    /** How many it is to have. */
    size: number;
    /** How many can be claimed now. */
    ready: number;
    /** How many are starting. */
    warming: number;
    /** Why it is short: the last failure, or a lack of room. */
    error: string | null;
    /** With `error`, how many sessions have failed lately. */
    failures: number;
    /** After a failure, when it tries again. */
    retry_at: number | null;
  }>;
}

export type PoolListResult = PoolSetResult;

export interface ImageListResult {
  /** In the order of their names. */
  images: Array<{
    /** As `session.create` takes it. */
    name: string;
    /** Why it cannot be read. Then it has only `name` besides. */
    error?: string;
    /** Seconds since the epoch. */
    created?: number;
    /** Of its files, in bytes. */
    size?: number;
    /** Names its content. */
    digest?: string;
  }>;
}

export interface SnapshotListResult {
  /** In the order of their names. */
  snapshots: Array<{
    /** As `session.create` takes it. */
    name: string;
    /** Why it cannot be read. Then it has only `name` besides. */
    error?: string;
    /** Seconds since the epoch. */
    created?: number;
    /** Of the files that it saved, in bytes. */
    size?: number;
    /** What it was taken on, or null for the host's `/usr`. */
    image?: string | null;
    /** 1, and one more for each snapshot beneath it. */
    depth?: number;
    /** Only if its base has changed. */
    warning?: string;
  }>;
}

export interface SnapshotDeleteParams {
  /** The snapshot's. */
  name: string;
}

export interface SnapshotCreateParams {
  /** Letters, digits and `._:-`, with a letter or a digit first. */
  name: string;
  /** Whether it may take the name of another snapshot. Default: `false`. */
  replace?: boolean | undefined;
}

export interface SnapshotCreateResult {
  /** As `session.create` takes it. */
  name: string;
  /** Of the files that it saved, in bytes. */
  size: number;
  /** Only if the browser's latest state may be missing. */
  warning?: string;
}

export interface ScreenShotParams {
  /** PNG is exact. JPEG is smaller for photographs. Default: `"png"`. */
  format?: "png" | "jpeg" | undefined;
  /** Of a JPEG. Default: `80`. */
  quality?: number | undefined;
  /** The part to show, as `[x, y, width, height]`. Without it, all. */
  region?: readonly [number, number, number, number] | undefined;
  /** `[width, height]` to shrink the image into, keeping its aspect. */
  fit?: readonly [number, number] | undefined;
  /** Whether to draw the pointer. Default: `false`. */
  cursor?: boolean | undefined;
  /** Whether to take longer over a smaller file. Default: `false`. */
  compact?: boolean | undefined;
  /** Whether to enlarge `region` to `fit`, up to the screen's size. Default: `false`. */
  enlarge?: boolean | undefined;
}

export interface ScreenShotResult {
  /** The image. */
  data: Uint8Array;
  /** The image's format. */
  format: "png" | "jpeg";
  /** Of the image, in pixels. */
  width: number;
  /** Of the image, in pixels. */
  height: number;
}

export interface ScreenResizeParams {
  /** In pixels. */
  width: number;
  /** In pixels. */
  height: number;
}

export interface MouseMoveParams {
  /** Pixels from the left. */
  x: number;
  /** Pixels from the top. */
  y: number;
  /** Keys to hold meanwhile, such as `ctrl+shift`. */
  modifiers?: string | undefined;
}

export interface MouseMoveResult {
  /** Pixels from the left. */
  x: number;
  /** Pixels from the top. */
  y: number;
}

export type MousePositionResult = MouseMoveResult;

export interface MouseClickParams {
  /** Pixels from the left. */
  x?: number | undefined;
  /** Pixels from the top. */
  y?: number | undefined;
  /** Which button. Default: `"left"`. */
  button?: "left" | "middle" | "right" | "back" | "forward" | undefined;
  /** 2 is a double click. Default: `1`. */
  count?: number | undefined;
  /** Keys to hold meanwhile, such as `ctrl+shift`. */
  modifiers?: string | undefined;
}

export interface MouseDownParams {
  /** Pixels from the left. */
  x?: number | undefined;
  /** Pixels from the top. */
  y?: number | undefined;
  /** Which button. Default: `"left"`. */
  button?: "left" | "middle" | "right" | "back" | "forward" | undefined;
}

export type MouseUpParams = MouseDownParams;

export interface MouseDragParams {
  /** Points `[x, y]`, from the press to the release. */
  path: ReadonlyArray<readonly [number, number]>;
  /** Which button. Default: `"left"`. */
  button?: "left" | "middle" | "right" | "back" | "forward" | undefined;
  /** Keys to hold meanwhile, such as `ctrl+shift`. */
  modifiers?: string | undefined;
}

export interface MouseScrollParams {
  /** Pixels from the left. */
  x?: number | undefined;
  /** Pixels from the top. */
  y?: number | undefined;
  /** How far to the right; negative for left. Default: `0`. */
  dx?: number | undefined;
  /** How far down; negative for up. Default: `0`. */
  dy?: number | undefined;
  /**
   * A notch of the wheel is 120 pixels. At most 1,000 notches each way. Default:
   * `"notch"`.
   */
  unit?: "notch" | "pixel" | undefined;
  /** Keys to hold meanwhile, such as `ctrl+shift`. */
  modifiers?: string | undefined;
}

export interface KeyboardTypeParams {
  /** Any Unicode. Newlines and tabs are those keys. */
  text: string;
  /** The pause between characters. Default: `0`. */
  delay_ms?: number | undefined;
}

export interface KeyboardPressParams {
  /** A chord such as `ctrl+shift+t`, or several with spaces between. */
  keys: string;
  /** How many times. Default: `1`. */
  repeat?: number | undefined;
  /** How long each chord stays down. */
  hold_ms?: number | undefined;
}

export interface KeyboardDownParams {
  /** A key such as `shift`, or a chord. */
  key: string;
}

export type KeyboardUpParams = KeyboardDownParams;

export interface ClipboardGetResult {
  /** Empty if the clipboard holds no text. */
  text: string;
}

export interface ClipboardSetParams {
  /** Any Unicode. */
  text: string;
}

export interface WindowListResult {
  /** The topmost first. */
  windows: Array<{
    /** For `window.focus` and `window.close`. */
    id: number;
    /** Its first 512 bytes. */
    title: string;
    /** `[x, y, w, h]`, with its title bar and border. */
    rect: [number, number, number, number];
    /** Whether keys go to it. */
    focused: boolean;
  }>;
}

export interface WindowFocusParams {
  /** From `window.list`. */
  id: number;
}

export type WindowCloseParams = WindowFocusParams;

export interface StepParams {
  /** All are checked before the first one runs. Default: `[]`. */
  actions?: readonly Action[] | undefined;
  /** How long to wait for the screen, after the last action. Default: `5000`. */
  timeout_ms?: number | undefined;
  /** Whether it settles only once something has changed. Default: `false`. */
  expect_change?: boolean | undefined;
  /** The options of `screen.shot`, or false for no picture. Default: `{}`. */
  shot?: {
    /** PNG is exact. JPEG is smaller for photographs. Default: `"png"`. */
    format?: "png" | "jpeg" | undefined;
    /** Of a JPEG. Default: `80`. */
    quality?: number | undefined;
    /** The part to show, as `[x, y, width, height]`. Without it, all. */
    region?: readonly [number, number, number, number] | undefined;
    /** `[width, height]` to shrink the image into, keeping its aspect. */
    fit?: readonly [number, number] | undefined;
    /** Whether to draw the pointer. Default: `false`. */
    cursor?: boolean | undefined;
    /** Whether to take longer over a smaller file. Default: `false`. */
    compact?: boolean | undefined;
    /** Whether to enlarge `region` to `fit`, up to the screen's size. Default: `false`. */
    enlarge?: boolean | undefined;
  } | boolean | undefined;
}

export interface StepResult {
  /** Of each action that succeeded. */
  results: unknown[];
  /** Only if an action failed. Those after it did not run. */
  failed?: {
    /** Of the action, from 0. */
    index: number;
    /** As in an error. */
    kind: string;
    /** As in an error. */
    message: string;
  };
  /** False if the time ran out. */
  settled: boolean;
  /** Rectangles around what changed, in screen pixels. */
  changed: Array<[number, number, number, number]>;
  /** The hosts that were denied meanwhile. */
  blocked: string[];
  /** Of the tab in front. */
  url: string | null;
  /** Of the tab in front. */
  title: string | null;
  /** The image, unless `shot` is false. */
  data?: Uint8Array;
  /** The image's format. */
  format?: string;
  /** Of the image, in pixels. */
  width?: number;
  /** Of the image, in pixels. */
  height?: number;
}

export interface ScreenWaitParams {
  /** `changed` is any change after this call. Default: `"settled"`. */
  until?: "settled" | "changed" | undefined;
  /** The part to watch, as `[x, y, width, height]`. Without it, all. */
  region?: readonly [number, number, number, number] | undefined;
  /** How long to wait. Default: `5000`. */
  timeout_ms?: number | undefined;
}

export interface ScreenWaitResult {
  /** False if the time ran out. */
  reached: boolean;
}

export interface BrowserNavigateParams {
  /** A URL, a bare host name, or a file's path. */
  url?: string | undefined;
  /** Go back in the tab's history instead. */
  back?: boolean | undefined;
  /** Go forward instead. */
  forward?: boolean | undefined;
  /** Load the page again instead. */
  reload?: boolean | undefined;
  /** Stop loading, and end a script that hangs, instead. */
  stop?: boolean | undefined;
  /** Such as `tab_3`. Without it, the active tab. */
  tab?: string | undefined;
  /** How long it may take. Default: `30000`. */
  timeout_ms?: number | undefined;
}

export interface BrowserNavigateResult {
  /** The tab's id, which is never used again. */
  tab: string;
  /** Its address. */
  url: string;
  /** As the tab shows it. */
  title: string;
  /** Of HTTP, if there is one. */
  status: number | null;
  /** False if it goes on loading, or a dialog stops it. */
  loaded: boolean;
  /** Only if one is open. */
  dialog?: {
    /** `alert`, `confirm`, `prompt` or `beforeunload`. */
    type: string;
    /** The page's words. */
    message: string;
    /** What a prompt offers. */
    default_text?: string;
  };
  /** Only if it was one. The tab then keeps its page. */
  download?: boolean;
  /** The hosts that were denied meanwhile. */
  blocked: string[];
}

export interface BrowserTabsParams {
  /** Such as `tab_3`. Without it, the active tab. */
  tab?: string | undefined;
  /** How long it may take. Default: `30000`. */
  timeout_ms?: number | undefined;
}

export interface BrowserTabsResult {
  /** Of all windows, the oldest first. */
  tabs: Array<{
    /** The tab's id, which is never used again. */
    tab: string;
    /** Its address. */
    url: string;
    /** As the tab shows it. */
    title: string;
    /** Whether calls without `tab` go to it. */
    active: boolean;
    /** Only if one is open. */
    dialog?: {
      /** `alert`, `confirm`, `prompt` or `beforeunload`. */
      type: string;
      /** The page's words. */
      message: string;
      /** What a prompt offers. */
      default_text?: string;
    };
  }>;
}

export interface BrowserOpenParams {
  /** A URL, a bare host name, or a file's path. */
  url?: string | undefined;
  /** How long it may take. Default: `30000`. */
  timeout_ms?: number | undefined;
}

export interface BrowserOpenResult {
  /** The tab's id, which is never used again. */
  tab: string;
  /** Its address. */
  url: string;
  /** As the tab shows it. */
  title: string;
  /** Of HTTP, if there is one. */
  status: number | null;
  /** False if it goes on loading, or a dialog stops it. */
  loaded: boolean;
  /** Only if one is open. */
  dialog?: {
    /** `alert`, `confirm`, `prompt` or `beforeunload`. */
    type: string;
    /** The page's words. */
    message: string;
    /** What a prompt offers. */
    default_text?: string;
  };
  /** Only if it was one. The tab then keeps its page. */
  download?: boolean;
  /** Of all windows, the oldest first. */
  tabs: Array<{
    /** The tab's id, which is never used again. */
    tab: string;
    /** Its address. */
    url: string;
    /** As the tab shows it. */
    title: string;
    /** Whether calls without `tab` go to it. */
    active: boolean;
    /** Only if one is open. */
    dialog?: {
      /** `alert`, `confirm`, `prompt` or `beforeunload`. */
      type: string;
      /** The page's words. */
      message: string;
      /** What a prompt offers. */
      default_text?: string;
    };
  }>;
  /** The hosts that were denied meanwhile. */
  blocked: string[];
}

export interface BrowserSwitchParams {
  /** Such as `tab_3`. */
  tab: string;
  /** How long it may take. Default: `30000`. */
  timeout_ms?: number | undefined;
}

export type BrowserSwitchResult = BrowserTabsResult;

export type BrowserCloseParams = BrowserTabsParams;

export type BrowserCloseResult = BrowserTabsResult;

export interface BrowserDialogParams {
  /** True for OK or Leave, and false for Cancel. */
  accept: boolean;
  /** For a prompt. Without it, what the prompt offers. */
  text?: string | undefined;
  /** Such as `tab_3`. Without it, the active tab. */
  tab?: string | undefined;
  /** How long it may take. Default: `30000`. */
  timeout_ms?: number | undefined;
}

export interface BrowserRestartParams {
  /** How long it may take. Default: `30000`. */
  timeout_ms?: number | undefined;
}

export type BrowserRestartResult = BrowserTabsResult;

export interface BrowserEvalParams {
  /** JavaScript, as the console takes it. */
  expression: string;
  /** Such as `tab_3`. Without it, the active tab. */
  tab?: string | undefined;
  /** How long it may take. Default: `30000`. */
  timeout_ms?: number | undefined;
}

export interface BrowserEvalResult {
  /** As JSON. A promise is awaited, and `undefined` is null. */
  value: unknown;
}

export interface BrowserShotParams {
  /** PNG is exact. JPEG is smaller for photographs. Default: `"png"`. */
  format?: "png" | "jpeg" | undefined;
  /** Of a JPEG. Default: `80`. */
  quality?: number | undefined;
  /** The part to show, as `[x, y, width, height]`. Without it, all. */
  region?: readonly [number, number, number, number] | undefined;
  /** `[width, height]` to shrink the image into, keeping its aspect. */
  fit?: readonly [number, number] | undefined;
  /** Whether to draw the pointer. Default: `false`. */
  cursor?: boolean | undefined;
  /** Whether to take longer over a smaller file. Default: `false`. */
  compact?: boolean | undefined;
  /** All of the page, and not only the viewport. Default: `false`. */
  full_page?: boolean | undefined;
  /** Such as `tab_3`. Without it, the active tab. */
  tab?: string | undefined;
  /** How long it may take. Default: `30000`. */
  timeout_ms?: number | undefined;
}

export interface BrowserShotResult {
  /** The image. */
  data: Uint8Array;
  /** The image's format. */
  format: "png" | "jpeg";
  /** Of the image, in pixels. */
  width: number;
  /** Of the image, in pixels. */
  height: number;
  /** Whether the page was too large, and is cut off. */
  truncated: boolean;
}

export interface BrowserPdfParams {
  /** Unless the page's style has a size. Default: `"letter"`. */
  paper?: "letter" | "a4" | undefined;
  /** Whether the paper lies sideways. Default: `false`. */
  landscape?: boolean | undefined;
  /** Such as `1-3,5`. Without it, all. */
  pages?: string | undefined;
  /** Such as `tab_3`. Without it, the active tab. */
  tab?: string | undefined;
  /** How long it may take. Default: `30000`. */
  timeout_ms?: number | undefined;
}

export interface BrowserPdfResult {
  /** The PDF. */
  data: Uint8Array;
}

export interface BrowserConsoleParams {
  /** Only entries with a greater `seq`. Default: `0`. */
  after?: number | undefined;
  /** Such as `tab_3`. Without it, the active tab. */
  tab?: string | undefined;
  /** How long it may take. Default: `30000`. */
  timeout_ms?: number | undefined;
}

export interface BrowserConsoleResult {
  /** The oldest first. */
  entries: Array<{
    /** Rises, with gaps. */
    seq: number;
    /** In seconds since 1970. */
    time: number;
    /** An uncaught exception is an error. */
    level: "debug" | "log" | "info" | "warning" | "error";
    /** The page's words. */
    text: string;
    /** Of the script or the resource, if known. */
    url?: string;
    /** There, from 1. */
    line?: number;
  }>;
  /** Whether entries past `after` may have left the log. */
  truncated: boolean;
}

export type BrowserNetworkParams = BrowserConsoleParams;

export interface BrowserNetworkResult {
  /** The oldest first. */
  entries: Array<{
    /** Rises, with gaps. */
    seq: number;
    /** In seconds since 1970. */
    time: number;
    /** Such as `GET`. */
    method: string;
    /** What was asked for. */
    url: string;
    /** Such as `document`, `script`, `image` or `fetch`. */
    type: string;
    /** Null if no answer came. */
    status: number | null;
    /** Of the answer. */
    mime_type?: string;
    /** Why none came, in Chromium's words. */
    error?: string;
    /** Until the answer's head. */
    duration_ms: number;
  }>;
  /** Whether entries past `after` may have left the log. */
  truncated: boolean;
  /** Requests that have no answer yet. */
  pending: Array<{
    /** Such as `GET`. */
    method: string;
    /** What was asked for. */
    url: string;
    /** Such as `document`, `script`, `image` or `fetch`. */
    type: string;
  }>;
}

export interface BrowserReadParams {
  /**
   * `interactive`: the controls of the whole page. `all`: the whole page. Without it, what
   * is in view, or all of `ref`.
   */
  filter?: "interactive" | "all" | undefined;
  /** Read only this element and what is in it. */
  ref?: string | undefined;
  /** How many levels of the tree to show. Default: `100`. */
  depth?: number | undefined;
  /** The `next_offset` of an answer that was cut. Default: `0`. */
  offset?: number | undefined;
  /** The longest that `text` may be. Default: `50000`. */
  max_chars?: number | undefined;
  /** Such as `tab_3`. Without it, the active tab. */
  tab?: string | undefined;
  /** How long it may take. Default: `30000`. */
  timeout_ms?: number | undefined;
}

export interface BrowserReadResult {
  /** If it was cut, a line at its end says so. */
  text: string;
  /** Whether it was cut at `max_chars`. */
  truncated: boolean;
  /** If so, the `offset` at which it goes on. */
  next_offset?: number;
}

export interface BrowserFindParams {
  /** A few words, such as `search button`. */
  query: string;
  /** Such as `tab_3`. Without it, the active tab. */
  tab?: string | undefined;
  /** How long it may take. Default: `30000`. */
  timeout_ms?: number | undefined;
}

export interface BrowserFindResult {
  /** At most 20, the best first. */
  matches: Array<{
    /** For the methods that act on an element. */
    ref: string;
    /** As in `browser.read`, or `text`. */
    role: string;
    /** Its label or its text. */
    name: string;
    /** The part of it that shows, in screen pixels. If none does, where it would be. */
    rect: [number, number, number, number];
    /** Whether it is in view, so that `rect` is good for the mouse. */
    visible: boolean;
  }>;
  /** Whether there are more, or a frame could not be searched. */
  truncated: boolean;
}

export interface BrowserTextParams {
  /** The `next_offset` of an answer that was cut. Default: `0`. */
  offset?: number | undefined;
  /** The longest that `text` may be. Default: `50000`. */
  max_chars?: number | undefined;
  /** Such as `tab_3`. Without it, the active tab. */
  tab?: string | undefined;
  /** How long it may take. Default: `30000`. */
  timeout_ms?: number | undefined;
}

export type BrowserTextResult = BrowserReadResult;

export interface BrowserClickParams {
  /** Such as `ref_7`, from `browser.read` or `browser.find`. */
  ref: string;
  /** Which button. Default: `"left"`. */
  button?: "left" | "middle" | "right" | "back" | "forward" | undefined;
  /** 2 is a double click. Default: `1`. */
  count?: number | undefined;
  /** Keys to hold meanwhile, such as `ctrl+shift`. */
  modifiers?: string | undefined;
  /** Such as `tab_3`. Without it, the active tab. */
  tab?: string | undefined;
  /** How long it may take. Default: `30000`. */
  timeout_ms?: number | undefined;
}

export interface BrowserClickResult {
  /** A point of the element, in screen pixels. */
  point: [number, number];
}

export interface BrowserHoverParams {
  /** Such as `ref_7`, from `browser.read` or `browser.find`. */
  ref: string;
  /** Such as `tab_3`. Without it, the active tab. */
  tab?: string | undefined;
  /** How long it may take. Default: `30000`. */
  timeout_ms?: number | undefined;
}

export type BrowserHoverResult = BrowserClickResult;

export type BrowserScrollToParams = BrowserHoverParams;

export type BrowserScrollToResult = BrowserClickResult;

export interface BrowserFillParams {
  /** Such as `ref_7`, from `browser.read` or `browser.find`. */
  ref: string;
  /**
   * A string, a number or a boolean. For a select that takes several, also a list of
   * strings.
   */
  value: string | number | boolean | readonly string[];
  /** Such as `tab_3`. Without it, the active tab. */
  tab?: string | undefined;
  /** How long it may take. Default: `30000`. */
  timeout_ms?: number | undefined;
}

export interface BrowserFillResult {
  /**
   * The start of what it holds now, which the page may have changed. Left out if a dialog
   * opened.
   */
  value?: string;
}

export interface BrowserUploadParams {
  /** Such as `ref_7`, from `browser.read` or `browser.find`. */
  ref: string;
  /** Of files in the session. */
  paths: readonly string[];
  /** Such as `tab_3`. Without it, the active tab. */
  tab?: string | undefined;
  /** How long it may take. Default: `30000`. */
  timeout_ms?: number | undefined;
}

export interface BrowserDownloadsParams {
  /** Only the entries past this `seq`. Default: `0`. */
  after?: number | undefined;
  /** Ignored: the list is that of the whole browser. */
  tab?: unknown;
}

export interface BrowserDownloadsResult {
  /** One for each download, by `seq`. */
  entries: Array<{
    /** An entry gets a new one when its `state` changes. */
    seq: number;
    /** As in CDP's events. */
    guid: string;
    /** Its first 1,024 bytes. */
    url: string;
    /** The name that was suggested, made safe. */
    name: string;
    /** It ends as `completed` or `failed`. */
    state: "in_progress" | "completed" | "failed";
    /** The bytes received so far. */
    size: number;
    /** Where the file is, once `completed`. */
    path?: string;
    /** Why it `failed`. */
    error?: string;
  }>;
  /** There are more: ask again with `after`. */
  truncated: boolean;
}

export interface ExecRunParams {
  /** A command line for `bash -c`. Give this or `argv`. */
  command?: string | undefined;
  /** A program and its arguments, with no shell. */
  argv?: readonly string[] | undefined;
  /** The working directory. Without it, the user's home. */
  cwd?: string | undefined;
  /** Variables, on top of the session's. */
  env?: Record<string, string> | undefined;
  /** Whom it runs as. Default: `"agent"`. */
  user?: "agent" | "root" | undefined;
  /** A named shell, which keeps its directory, variables and functions between calls. */
  shell?: string | undefined;
  /** All of standard input, as text. */
  stdin?: string | undefined;
  /** The same as bytes, in place of `stdin`. */
  data?: Uint8Array | string | undefined;
  /** Send standard error to standard output. Default: `false`. */
  merge?: boolean | undefined;
  /** After this, all that it started is killed. Default: `120`. */
  timeout_s?: number | undefined;
  /** Bytes kept of each stream. Default: `4194304`. */
  max_output?: number | undefined;
  /** Of the output. In `text`, what is not UTF-8 becomes U+FFFD. Default: `"text"`. */
  encoding?: "text" | "base64" | undefined;
}

export interface ExecRunResult {
  /** 128+N for signal N. */
  exit_code: number;
  /** Whether its `timeout_s` killed it. */
  timed_out: boolean;
  /** It failed, and meanwhile a process was killed at the session's `memory_mb`. */
  out_of_memory: boolean;
  /** Whether output was dropped. */
  truncated: boolean;
  /** Standard output. */
  stdout: string;
  /** Standard error. */
  stderr: string;
  /** The hosts that were denied meanwhile. */
  blocked: string[];
}

export interface ExecStartParams {
  /** A command line for `bash -c`. Give this or `argv`. */
  command?: string | undefined;
  /** A program and its arguments, with no shell. */
  argv?: readonly string[] | undefined;
  /** The working directory. Without it, the user's home. */
  cwd?: string | undefined;
  /** Variables, on top of the session's. */
  env?: Record<string, string> | undefined;
  /** Whom it runs as. Default: `"agent"`. */
  user?: "agent" | "root" | undefined;
  /** A named shell, which keeps its directory, variables and functions between calls. */
  shell?: string | undefined;
  /** All of standard input, as text. */
  stdin?: string | undefined;
  /** The same as bytes, in place of `stdin`. */
  data?: Uint8Array | string | undefined;
  /** Send standard error to standard output. Default: `false`. */
  merge?: boolean | undefined;
  /** Give it a terminal of `[cols, rows]`. */
  pty?: readonly [number, number] | undefined;
  /** After this, all that it started is killed. */
  timeout_s?: number | undefined;
  /** Bytes of each stream that `exec.wait` returns. Default: `4194304`. */
  max_output?: number | undefined;
  /** Of the output that `exec.wait` returns. Default: `"text"`. */
  encoding?: "text" | "base64" | undefined;
}

export interface ExecStartResult {
  /** The process's number in this session, which is not its pid. */
  process: number;
}

export type ExecAttachParams = ExecStartResult;

export interface ExecAttachResult {
  /** The process's number in this session, which is not its pid. */
  process: number;
  /** Whether it has a terminal. */
  pty: boolean;
  /** Bytes of output that are too old to be replayed. */
  dropped: number;
}

export type ExecDetachParams = ExecStartResult;

export interface ExecWriteParams {
  /** The process's number in this session, which is not its pid. */
  process: number;
  /** The bytes. */
  data?: Uint8Array | string | undefined;
  /** Then close its standard input. A terminal gets Ctrl-D instead. Default: `false`. */
  eof?: boolean | undefined;
}

export interface ExecSignalParams {
  /** The process's number in this session, which is not its pid. */
  process: number;
  /** A name such as `INT` or `SIGINT`, or a number. Default: `"TERM"`. */
  signal?: string | number | undefined;
}

export interface ExecResizeParams {
  /** The process's number in this session, which is not its pid. */
  process: number;
  /** The width. */
  cols: number;
  /** The height. */
  rows: number;
}

export interface ExecWaitParams {
  /** The process's number in this session, which is not its pid. */
  process: number;
  /** After this it answers anyway, and the process runs on. Default: `120`. */
  timeout_s?: number | undefined;
}

export interface ExecWaitResult {
  /** False once it has ended. */
  running: boolean;
  /** Once it has ended. 128+N for signal N. */
  exit_code?: number;
  /** Whether its `timeout_s` killed it. */
  timed_out: boolean;
  /** Whether output was dropped. */
  truncated: boolean;
  /** Standard output. */
  stdout: string;
  /** Standard error. */
  stderr: string;
}

export interface ExecListResult {
  /** Oldest first. */
  processes: Array<{
    /** The process's number in this session, which is not its pid. */
    process: number;
    /** The start of its command line. */
    command: string;
    /** Whether it has a terminal. */
    pty: boolean;
    /** When it started. */
    started_at: number;
    /** False once it has ended. */
    running: boolean;
    /** Once it has ended. 128+N for signal N. */
    exit_code?: number;
    /** Whether its `timeout_s` killed it. */
    timed_out: boolean;
  }>;
}

export interface FileReadParams {
  /** An absolute path. */
  path: string;
  /** Where to start, in bytes. */
  offset?: number | undefined;
  /** How many bytes at most. */
  length?: number | undefined;
}

export interface FileReadResult {
  /** What was read. */
  data: Uint8Array;
  /** Of the whole file, in bytes. */
  size: number;
}

export interface FileWriteParams {
  /** An absolute path. */
  path: string;
  /** The new contents. */
  data: Uint8Array | string;
  /** Permission bits: 493 is 0755. */
  mode?: number | undefined;
}

export interface FileWriteResult {
  /** Of the file, in bytes. */
  size: number;
}

export interface FileListParams {
  /** An absolute path. */
  path: string;
  /** Also all that is below it. Default: `false`. */
  recursive?: boolean | undefined;
  /** The last `name` of a truncated list, to get the next part. */
  after?: string | undefined;
  /** How many to return at most. Default: `10000`. */
  limit?: number | undefined;
}

export interface FileListResult {
  /** In order of name, each directory before what it holds. */
  entries: Array<{
    /** In a list, its path from the directory listed. */
    name: string;
    /** `other` is a FIFO, a socket or a device. */
    type: "file" | "directory" | "symlink" | "other";
    /** In bytes. */
    size: number;
    /** Permission bits. */
    mode: number;
    /** In seconds since 1970. */
    modified: number;
    /** What a symbolic link holds. */
    target?: string;
    /** In a list: `agent` cannot list this directory, or learn this entry's details. */
    unreadable?: boolean;
  }>;
  /** There are more than `limit`, or than fit in 1000 KiB. */
  truncated: boolean;
}

export interface FileStatParams {
  /** An absolute path. */
  path: string;
  /** Describe what a symbolic link leads to. Default: `false`. */
  follow?: boolean | undefined;
}

export interface FileStatResult {
  /** In a list, its path from the directory listed. */
  name: string;
  /** `other` is a FIFO, a socket or a device. */
  type: "file" | "directory" | "symlink" | "other";
  /** In bytes. */
  size: number;
  /** Permission bits. */
  mode: number;
  /** In seconds since 1970. */
  modified: number;
  /** What a symbolic link holds. */
  target?: string;
  /** In a list: `agent` cannot list this directory, or learn this entry's details. */
  unreadable?: boolean;
}

export interface FileMkdirParams {
  /** An absolute path. */
  path: string;
  /** Permission bits, also for one that exists. A new one has 0755. */
  mode?: number | undefined;
}

export interface FileSymlinkParams {
  /** An absolute path. */
  path: string;
  /** What the link holds. */
  target: string;
}

export interface FileBaselineParams {
  /** An absolute path. */
  path: string;
}

export interface FileEditParams {
  /** An absolute path. */
  path: string;
  /** The exact text to replace. */
  old: string;
  /** What takes its place. */
  new: string;
  /** Replace every match. Otherwise there has to be just one. Default: `false`. */
  all?: boolean | undefined;
}

export interface FileEditResult {
  /** How many matches were replaced. */
  count: number;
}

export interface FileRemoveParams {
  /** An absolute path. */
  path: string;
  /** Also a directory that is not empty. Default: `false`. */
  recursive?: boolean | undefined;
}

export interface FileMoveParams {
  /** An absolute path. */
  path: string;
  /** The whole new path. */
  to: string;
  /** Replace a file or an empty directory that is there. Default: `true`. */
  replace?: boolean | undefined;
}

export interface FileChangesParams {
  /** An absolute path. */
  path: string;
  /** The last `path` of a truncated list, to get the next part. */
  after?: string | undefined;
  /** How many to return at most. Default: `10000`. */
  limit?: number | undefined;
  /** Add `before` and `now` to each change. Default: `false`. */
  details?: boolean | undefined;
}

export interface FileChangesResult {
  /** In the order of `file.list`. */
  changes: Array<{
    /** Absolute, and through no link. */
    path: string;
    /** Compared with the session's start. */
    change: "added" | "modified" | "deleted";
    /** What it is, or was if deleted. */
    type: "file" | "directory" | "symlink" | "other";
    /** With `details`: what it was, unless added. */
    before?: {
      /** In a list, its path from the directory listed. */
      name: string;
      /** `other` is a FIFO, a socket or a device. */
      type: "file" | "directory" | "symlink" | "other";
      /** In bytes. */
      size: number;
      /** Permission bits. */
      mode: number;
      /** In seconds since 1970. */
      modified: number;
      /** What a symbolic link holds. */
      target?: string;
      /** In a list: `agent` cannot list this directory, or learn this entry's details. */
      unreadable?: boolean;
    };
    /** With `details`: what it is, unless deleted. */
    now?: {
      /** In a list, its path from the directory listed. */
      name: string;
      /** `other` is a FIFO, a socket or a device. */
      type: "file" | "directory" | "symlink" | "other";
      /** In bytes. */
      size: number;
      /** Permission bits. */
      mode: number;
      /** In seconds since 1970. */
      modified: number;
      /** What a symbolic link holds. */
      target?: string;
      /** In a list: `agent` cannot list this directory, or learn this entry's details. */
      unreadable?: boolean;
    };
  }>;
  /** There are more than `limit`, or than fit in 1000 KiB. */
  truncated: boolean;
  /** How many files or directories could not be read. */
  skipped: number;
}

export interface FileGlobParams {
  /** A glob such as `src/**\/*.{c,h}`, from `path` unless absolute. */
  pattern: string;
  /** Where to search. Default: `"/home/agent"`. */
  path?: string | undefined;
  /** A glob for what to leave out, with all below it. */
  exclude?: string | undefined;
  /** How many to return at most. Default: `1000`. */
  limit?: number | undefined;
  /** Give up after this long. Default: `60`. */
  timeout_s?: number | undefined;
}

export interface FileGlobResult {
  /** Absolute paths, in the order of `file.list`. */
  matches: string[];
  /** There are more than `limit`, or than fit in 1000 KiB. */
  truncated: boolean;
  /** How many files or directories could not be read. */
  skipped: number;
}

export interface FileGrepParams {
  /** A Perl-compatible regular expression. */
  pattern: string;
  /** Where to search. Default: `"/home/agent"`. */
  path?: string | undefined;
  /** `pattern` is plain text. Default: `false`. */
  literal?: boolean | undefined;
  /** Upper and lower case are the same. Default: `false`. */
  ignore_case?: boolean | undefined;
  /** Search only the files that match, such as `*.py`. */
  glob?: string | undefined;
  /** A glob for what to leave out, with all below it. */
  exclude?: string | undefined;
  /** How many to return at most. Default: `1000`. */
  limit?: number | undefined;
  /** Give up after this long. Default: `60`. */
  timeout_s?: number | undefined;
}

export interface FileGrepResult {
  /** One for each line that matches. */
  matches: Array<{
    /** Absolute. */
    path: string;
    /** Its number, from 1. */
    line: number;
    /** The line, without its newline. */
    text: string;
    /** `text` is only the 1000 bytes around the match. */
    cut?: boolean;
  }>;
  /** There are more than `limit`, or than fit in 1000 KiB. */
  truncated: boolean;
  /** How many files or directories could not be read. */
  skipped: number;
}

export interface PortListResult {
  /** Their numbers, in order, each once. */
  ports: number[];
  /** One for each address and port. */
  listeners: Array<{
    /** Its port. */
    port: number;
    /** What it is bound to, such as `127.0.0.1` or `::`. */
    address: string;
    /** Whether it is there for `port.expose`. */
    exposed: boolean;
  }>;
}

export interface PortExposeParams {
  /** The port in the session. */
  port: number;
}

export type PortCloseParams = PortExposeParams;

export interface EgressGetResult {
  /** The rules, in their canonical form. */
  allow: string[];
  /** Likewise. */
  deny: string[];
  /** Whether a host that no rule matches waits for an answer. */
  ask: boolean;
  /** For how long. */
  ask_timeout_s: number;
  /** Those that are open, oldest first. */
  questions: Array<{
    /** The name that the session connected to. */
    host: string;
    /** The port. */
    port: number;
    /** When its connections are denied, in seconds since the epoch. */
    expires_at: number;
  }>;
}

export interface EgressSetParams {
  /** The rules for what it may reach. */
  allow?: readonly string[] | undefined;
  /** The rules that win over `allow`. */
  deny?: readonly string[] | undefined;
  /** Hold a connection that no rule matches for `egress.answer`. */
  ask?: boolean | undefined;
  /** How long a new question stays open. At first, 60. */
  ask_timeout_s?: number | undefined;
}

export type EgressSetResult = EgressGetResult;

export interface EgressEditParams {
  /** Rules to add to `allow`. The same rules leave `deny`. */
  allow?: readonly string[] | undefined;
  /** Rules to add to `deny`. */
  deny?: readonly string[] | undefined;
  /** Take the rules out of those lists instead. Default: `false`. */
  remove?: boolean | undefined;
}

export type EgressEditResult = EgressGetResult;

export interface EgressAnswerParams {
  /** The host of an open question. */
  host: string;
  /** Its port. Without it, the latest question about that host. */
  port?: number | undefined;
  /** Whether the rule goes in `allow` or in `deny`. */
  allow: boolean;
  /**
   * A rule that covers the host and the port, such as `*.example.com`. Without it, the
   * host, with its port unless that is 80 or 443.
   */
  rule?: string | undefined;
}

export type EgressAnswerResult = EgressGetResult;

export interface EgressLogParams {
  /** Only the entries with a higher `seq`. */
  after?: number | undefined;
}

export interface EgressLogResult {
  /** Oldest first. */
  entries: Array<{
    /** Counts up from 1. */
    seq: number;
    /** Seconds since the epoch. */
    time: number;
    /** The name that the session connected to. */
    host: string;
    /** The port. */
    port: number;
    /** What the proxy decided. */
    verdict: "allowed" | "denied";
    /** Why, or what went wrong. */
    reason: string;
    /** Bytes to the host so far. */
    sent: number;
    /** Bytes from the host so far. */
    received: number;
  }>;
  /** How many older ones are no longer kept. */
  dropped: number;
}

export interface EventsSubscribeParams {
  /** The `seq` of the last event seen, or 0 for the whole log. Without it, only new events. */
  after?: number | undefined;
}

export interface EventsSubscribeResult {
  /** Of the latest event so far, or 0. */
  seq: number;
  /** How many of the events past `after` have left the log. */
  dropped: number;
}

export interface ControlTakeParams {
  /** Control goes back once the caller has been gone this long. Default: `30`. */
  absence_s?: number | undefined;
}

export interface ControlTakeResult {
  /** Whether a person has control. */
  held: boolean;
  /** Whether that is the caller. */
  yours: boolean;
  /** Whether `control.take` would succeed now. */
  may_take: boolean;
  /** The latest `control.request` that is open. */
  request: {
    /** What the person should do. */
    message: string;
    /** In seconds since the epoch. */
    expires_at: number;
  } | null;
}

export type ControlReleaseResult = ControlTakeResult;

export interface ControlRequestParams {
  /** What the person should do. Every viewer sees it. */
  message: string;
  /** After this it fails with `timeout`. Default: `600`. */
  timeout_s?: number | undefined;
}

export interface ControlRequestResult {
  /** `absent` if the person left without handing control back. */
  reason: "released" | "absent";
}

export type ControlGetResult = ControlTakeResult;

export interface ConsoleCodeParams {
  /** Seconds within which the code has to be used. Default: `60`. */
  ttl_s?: number | undefined;
  /** Seconds for which the page then stays signed in. Default: `43200`. */
  pass_ttl_s?: number | undefined;
}

export interface ConsoleCodeResult {
  /** The credential for one call of `console.pass`. */
  code: string;
  /** The page, with the code in its fragment. */
  url: string;
  /** In a fleet, the one node that knows the code. */
  node?: string;
}

export interface ConsolePassResult {
  /** The page's credential. */
  pass: string;
  /** Seconds since the epoch. */
  expires_at: number;
}

export interface NodeGetResult {
  /** What the manager is doing. */
  state: "serving" | "draining" | "stopping";
  /** Whether it takes new sessions, as `/readyz` says. */
  ready: boolean;
  /** How many clients have, or are creating. */
  sessions: number;
  /** When the drain stops waiting, in seconds since the epoch. */
  deadline: number | null;
}

export interface NodeDrainParams {
  /**
   * Seconds from now until it stops anyway, as on SIGTERM. Without it, an earlier deadline
   * or `--drain-timeout` holds.
   */
  timeout_s?: number | undefined;
  /**
   * Whether to send this result again, as the notification `node.changed`, at each change.
   * Default: `false`.
   */
  follow?: boolean | undefined;
}

export type NodeDrainResult = NodeGetResult;

export type NodeUndrainResult = NodeGetResult;

export interface RpcDiscoverResult {
  /** The version of OpenRPC. */
  openrpc: string;
  /** The API's title and version. */
  info: unknown;
  /**
   * `x-roles` names who may call each. `x-input` marks those that a person in control
   * stops.
   */
  methods: unknown[];
  /** Each route's `path`, `verbs` and `roles`, which is null if it needs no credential. */
  "x-routes": unknown[];
}
