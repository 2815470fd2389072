// Picks values out of HTML pages with CSS selectors.
import { load } from "cheerio";
import { compile } from "html-to-text";
import { adapter } from "parse5-htmlparser2-tree-adapter";

import { checkDepth } from "../nesting.js";
import { rememberLast } from "../remember.js";

/**
 * @typedef {{ key: string, cssSelector: string, returnValue: string, attribute: string,
 *   skipSelectors?: string, returnArray: boolean }} Field
 * @typedef {{ trimValues?: boolean, cleanUpText?: boolean }} Options
 * @typedef {import("cheerio").Cheerio<any>} Selection
 * @typedef {(selection: Selection) => string | undefined} Reader
 */

/** @param {string} page */
export function parse(page) {
  let depth = 0;
  const onItemPush = () => checkDepth(++depth);
  const onItemPop = () => depth--;
  return load(page, { treeAdapter: { ...adapter, onItemPush, onItemPop } });
}

/**
 * @param {Field} field
 * @returns {Reader} Of the first match, laid out as a reader would see it.
 */
function layoutReader({ skipSelectors }) {
  const skipped = skipSelectors ? skipSelectors.split(",") : [];
  const layOut = compile({
    selectors: skipped.map((selector) => ({ selector: selector.trim(), format: "skip" })),
  });
  return (selection) => layOut(selection.html() ?? "");
}

/** @type {Record<string, (field: Field) => Reader>} */
const READERS = {
  attribute: (field) => (selection) => selection.attr(field.attribute),
  html: () => (selection) => selection.html() || undefined,
  text: () => (selection) => selection.text() || undefined,
  value: () => (selection) => selection.val()?.toString(),
};

/** @param {Record<string, (field: Field) => Reader>} readers */
function extractor(readers) {
  const prepare = rememberLast((/** @type {{ values: Field[] }} */ { values }) =>
    values.map((field) => {
      if (Object.hasOwn(readers, field.returnValue)) {
        return { ...field, read: readers[field.returnValue](field) };
      }
      throw new RangeError(`the return value '${field.returnValue}' is not implemented`);
    }),
  );
  /** @param {{ pages: string[], extractionValues: { values: Field[] }, options: Options }} job */
  return ({ pages, extractionValues, options }) =>
    pages.map((page) => {
      const $ = parse(page);
      const entries = prepare(extractionValues).map(({ key, cssSelector, returnArray, read }) => {
        const valueOf = (/** @type {Selection} */ found) => clean(read(found), options);
        const matches = $(cssSelector);
        return [
          key,
          returnArray ? matches.toArray().map((one) => valueOf($(one))) : valueOf(matches),
        ];
      });
      return Object.fromEntries(entries);
    });
}

/**
 * @param {string | undefined} text
 * @param {Options} options
 */
function clean(text, { trimValues, cleanUpText }) {
  if (!cleanUpText) return trimValues ? text?.trim() : text;
  // As in n8n, a line break leaves no space behind.
  return text
    ?.trim()
    .replace(/[\r\n]/g, "")
    .replace(/\s+/g, " ");
}

export const extract = extractor(READERS);
export const extractLaidOut = extractor({ ...READERS, text: layoutReader });
