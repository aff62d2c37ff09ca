import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: { process: "readonly", Buffer: "readonly" } },
    rules: { eqeqeq: "error", "prefer-const": "error", "no-shadow": "error" },
  },
];
