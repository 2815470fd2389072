import js from "@eslint/js";
import globals from "globals";

const CELL = "runner/taskcell_runner/inside/javascript";

export default [
  { ignores: [".venv/", "dist/", `${CELL}/built/`] },
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: "error" },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    files: [`${CELL}/main.js`, `${CELL}/host/**`],
    languageOptions: { sourceType: "commonjs", globals: globals.node },
    rules: { strict: "error" },
  },
  {
    // A context has only the language's own globals. Bundles import whatever else they need.
    files: [`${CELL}/realm/**`],
    languageOptions: { globals: { WebAssembly: "readonly" } },
  },
  { files: ["engine/**"], languageOptions: { globals: globals.browser } },
  { files: ["scripts/**", "examples/**"], languageOptions: { globals: globals.node } },
];
