// What the watch page uses of noVNC, which the manager serves from the system's package.

declare module "*/novnc/core/rfb.js" {
  export default class RFB extends EventTarget {
    constructor(target: HTMLElement, url: string);
    background: string;
    clipViewport: boolean;
    dragViewport: boolean;
    focusOnClick: boolean;
    qualityLevel: number;
    scaleViewport: boolean;
    showDotCursor: boolean;
    viewOnly: boolean;
    disconnect(): void;
    /** Without `down`, presses and releases. */
    sendKey(keysym: number, code: string | null, down?: boolean): void;

    _sock: unknown;
    static messages: {
      extendedClipboardProvide(socket: unknown, formats: number[], texts: string[]): void;
    };
  }
}

declare module "*/novnc/core/input/util.js" {
  export function getKeysym(event: KeyboardEvent): number | null;
}

declare module "*/novnc/core/input/keysym.js" {
  const keysyms: Record<`XK_${string}`, number>;
  export default keysyms;
}
