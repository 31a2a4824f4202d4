/** The declarations of Anthropic's tools, and the content blocks that they answer with. */

import { encoded, type Picture } from "./screen.js";

/** 5 MB in base64, which is the most that Bedrock and Google Cloud take. */
export const PICTURE_MAX = 3_750_000;

export interface TextBlock {
  type: "text";
  text: string;
}

export interface ImageBlock {
  type: "image";
  source: { type: "base64"; media_type: "image/png" | "image/jpeg"; data: string };
}

export type StateChange =
  | { type: "tab_opened"; tab_id: string }
  | { type: "download_started"; download_id: string; url: string }
  | { type: "download_failed"; download_id: string; url: string; error: string }
  | {
      type: "download_completed";
      download_id: string;
      url: string;
      path?: string;
      size_bytes: number;
    };

export interface BrowserStateBlock {
  type: "browser_state";
  tabs: { tab_id: string; title: string; url: string; active?: boolean }[];
  state_changes?: StateChange[];
}

export type Block = TextBlock | ImageBlock | BrowserStateBlock;

export type ComputerDeclaration =
  | { type: "computer_toolset_20260801" }
  | {
      type: "computer_20250124" | "computer_20251124";
      name: "computer";
      display_width_px: number;
      display_height_px: number;
      enable_zoom?: boolean;
    };

export interface BrowserDeclaration {
  type: "browser_toolset_20260801";
  configs?: Record<string, { enabled: boolean }>;
}

export interface BashDeclaration {
  type: "bash_20241022" | "bash_20250124";
  name: "bash";
}

export type EditorDeclaration =
  | { type: "text_editor_20241022" | "text_editor_20250124"; name: "str_replace_editor" }
  | { type: "text_editor_20250429"; name: "str_replace_based_edit_tool" }
  | { type: "text_editor_20250728"; name: "str_replace_based_edit_tool"; max_characters: number };

export type Declaration =
  | ComputerDeclaration
  | BrowserDeclaration
  | BashDeclaration
  | EditorDeclaration;

/** A tool, or a toolset: that has no `name` in its declaration. */
export interface Tool {
  readonly declaration: Declaration;
  run(name: string, values: unknown): Promise<Block[]>;
}

/** A block of the lines that are not empty, or no block: the API refuses an empty one. */
export function text(...lines: string[]): TextBlock[] {
  const joined = lines.filter(Boolean).join("\n");
  return joined ? [{ type: "text", text: joined }] : [];
}

export function image(shot: Picture): ImageBlock {
  const media_type = `image/${shot.format}` as const;
  return { type: "image", source: { type: "base64", media_type, data: encoded(shot) } };
}
