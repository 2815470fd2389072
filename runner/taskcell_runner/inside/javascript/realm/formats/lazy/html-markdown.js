// HTML to Markdown.
import { load } from "#core";
import { NodeHtmlMarkdown } from "node-html-markdown";

import { rememberLast } from "../remember.js";

/** @typedef {{ pattern?: string, replacement?: string }} Rule */

/** Up to this length, a page is converted quickly however it is nested. */
const SHORT_PAGE = 2048;

/** @param {Rule} rule */
const pair = ({ pattern = "", replacement = "" }) => [pattern, replacement];

/** @param {string | undefined} list */
const tags = (list) => list && list.split(",").map((tag) => tag.trim());

const converterFor = rememberLast((/** @type {Record<string, any>} */ written) => {
  const { globalEscape, lineStartEscape, textReplace } = written;
  const options = Object.entries({
    ...written,
    ignore: tags(written.ignore),
    blockElements: tags(written.blockElements),
    globalEscape: globalEscape?.value?.pattern && pair(globalEscape.value),
    lineStartEscape: lineStartEscape?.value?.pattern && pair(lineStartEscape.value),
    textReplace: textReplace?.values?.map(pair),
  });
  // An option that is empty or zero keeps the library's default.
  return new NodeHtmlMarkdown(Object.fromEntries(options.filter(([, value]) => value)));
});

/** @param {{ html: unknown, options: Record<string, any> }} job */
export function toMarkdown({ html, options }) {
  if (typeof html !== "string") throw new TypeError("it is not text");
  // The converter's own parser has no limit on nesting, and is quadratic in unclosed tags.
  if (html.length > SHORT_PAGE) load("formats/html").parse(html);
  return converterFor(options).translate(html);
}
