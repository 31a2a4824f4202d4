/// <reference lib="esnext.disposable" preserve="true" />

export type * from "./api.js";
export { Box } from "./box.js";
export { Deskbox } from "./deskbox.js";
export type { Options } from "./endpoint.js";
export * from "./errors.js";
