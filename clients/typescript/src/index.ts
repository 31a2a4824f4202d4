/// <reference lib="esnext.disposable" preserve="true" />

export type * from "./api.js";
export { Box } from "./box.js";
export type { Copied } from "./copy.js";
export { Deskbox } from "./deskbox.js";
export type { DownloadOptions } from "./download.js";
export type { Options } from "./endpoint.js";
export * from "./errors.js";
export type { Events, SessionEvent } from "./events.js";
export type { ExposeOptions, Tunnel, TunnelOptions } from "./ports.js";
export type { Output, Process } from "./process.js";
