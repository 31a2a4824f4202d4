import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["clients/web/**"], languageOptions: { globals: globals.browser } },
  {
    files: ["session/page/**"],
    languageOptions: { sourceType: "script", globals: globals.browser },
  },
  { files: ["tests/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
