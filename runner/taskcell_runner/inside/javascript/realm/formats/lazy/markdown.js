// Markdown to HTML, in Showdown's dialect.
import showdown from "showdown";

import { rememberLast } from "../remember.js";

const converterFor = rememberLast(
  (/** @type {showdown.ConverterOptions} */ options) => new showdown.Converter(options),
);

/** @param {{ markdown: string, options: showdown.ConverterOptions }} job */
export function toHtml({ markdown, options }) {
  if (markdown && typeof markdown !== "string") throw new TypeError("it is not text");
  return converterFor(options).makeHtml(markdown);
}
