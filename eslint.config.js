import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  { ignores: ["build/", "clients/typescript/dist/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["clients/web/**"], languageOptions: { globals: globals.browser } },
  { files: ["clients/examples/**"], languageOptions: { globals: globals.node } },
  {
    files: ["session/page/**"],
    languageOptions: { sourceType: "script", globals: globals.browser },
  },
  {
    // These files share one scope. tsc checks the names that each takes from the others.
    files: ["session/page/world/**"],
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }] },
  },
  ...typescript.configs.recommendedTypeChecked.map((config) => ({ ...config, files: ["**/*.ts"] })),
  { files: ["**/*.ts"], languageOptions: { parserOptions: { projectService: true } } },
  { files: ["tests/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
