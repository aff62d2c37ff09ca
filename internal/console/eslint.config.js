import js from "@eslint/js";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      "no-undef": "off", // tsc knows the browser's names
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property, message: "Build nodes with h(), so that text stays text." }))],
    },
  },
];
