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
  {
    // These files share one scope. tsc checks the names that each takes from the others.
    files: ["session/page/world/**"],
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }] },
  },
  { files: ["tests/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
