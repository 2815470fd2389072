// Excel workbooks, which travel as base64. No formula is ever written or calculated.
import { ask, load } from "#core";
import { Buffer } from "buffer";

// SheetJS uses `Buffer` only if it finds Node's version as it loads. Otherwise it keeps a file as
// lists of numbers, which takes several times the memory.
const sheetjs = { exports: /** @type {typeof import("./sheetjs.js")} */ ({}) };
ask("bundle", "formats/sheetjs")({ versions: { node: "20" } })(sheetjs.exports, load, sheetjs);
const { read: readWorkbook, utils, write: writeWorkbook } = sheetjs.exports;

/** @typedef {import("@e965/xlsx").WorkSheet} Sheet */
/** @typedef {import("@e965/xlsx").Range} Range */

/** Rows times columns. A file of a few bytes can hold a cell at XFD1048576. */
const MAX_AREA = 10_000_000;

/** @param {Range} range */
const area = ({ s: first, e: last }) => (last.r - first.r + 1) * (last.c - first.c + 1);

/**
 * The range that the sheet declares, widened to all its cells, or only those if it is vast.
 * @param {Sheet} sheet
 * @returns {Range}
 */
function usedRange(sheet) {
  const declared = utils.decode_range(sheet["!ref"] ?? "A1");
  const rows = sheet["!data"] ?? [];
  const width = Object.values(rows).reduce((widest, row) => Math.max(widest, row.length), 1);
  const filled = { r: rows.length - 1, c: width - 1 };
  const last = { r: Math.max(declared.e.r, filled.r), c: Math.max(declared.e.c, filled.c) };
  return { s: declared.s, e: area({ s: declared.s, e: last }) > MAX_AREA ? filled : last };
}

/**
 * @param {Sheet} sheet
 * @param {string} written Empty, a number of rows to skip, or cells such as `A2:D9` or `A:D`.
 * @returns {Range}
 */
function chosenRange(sheet, written) {
  const used = usedRange(sheet);
  if (written === "") return used;
  if (/^\d+$/.test(written)) return { s: { r: Number(written), c: used.s.c }, e: used.e };
  if (!/^[A-Z]{1,3}\d*(:[A-Z]{1,3}\d*)?$/.test(written)) {
    throw new RangeError(`the range '${written}' is neither a number of rows nor like A2:D9`);
  }
  const { s: first, e: last } = utils.decode_range(written);
  return {
    s: { r: first.r < 0 ? used.s.r : first.r, c: first.c },
    e: { r: last.r < 0 ? used.e.r : last.r, c: last.c },
  };
}

/**
 * @param {{ content: string, options: { sheetName?: string, range?: string | number,
 *   headerRow: boolean, includeEmptyCells?: boolean } }} job
 */
export function read({ content, options }) {
  const { SheetNames: names, Sheets: sheets } = readWorkbook(Buffer.from(content, "base64"), {
    type: "buffer",
    dense: true,
    sheets: options.sheetName || 0,
    cellFormula: false,
    cellHTML: false,
  });
  const name = options.sheetName || names[0];
  if (!names.includes(name)) {
    throw new RangeError(`it has no sheet named '${name}' (it has '${names.join("', '")}')`);
  }
  const sheet = sheets[name];
  if (!sheet) throw new RangeError(`its sheet '${name}' is damaged`);
  if (!sheet["!ref"]) return [];
  const range = chosenRange(
    sheet,
    String(options.range || "")
      .trim()
      .toUpperCase(),
  );
  if (area(range) > MAX_AREA) {
    const limit = MAX_AREA.toLocaleString("en-US");
    const cells = utils.encode_range(range);
    throw new RangeError(`${cells} is more than ${limit} cells. Set the option 'range' to fewer`);
  }
  const rows = utils.sheet_to_json(sheet, {
    range,
    defval: options.includeEmptyCells ? "" : undefined,
    header: options.headerRow === false ? 1 : undefined,
  });
  if (options.headerRow !== false) return rows;
  const blank = options.includeEmptyCells ? Array(range.e.c - range.s.c + 1).fill("") : [];
  return rows.map((row) => ({ row: row.length ? row : blank }));
}

/**
 * @param {{ columns: string[], rows: unknown[][],
 *   options: { sheetName?: string, headerRow: boolean, compression?: boolean } }} job
 */
export function write({ columns, rows, options }) {
  const name = options.sheetName || "Sheet";
  const table = options.headerRow === false ? rows : [columns, ...rows];
  // The library decodes a cell's own text twice when it reads it, and a shared text once.
  const bookSST = table.some((row) => row.some(looksEncoded));
  const cells = bookSST ? table.map((row) => row.map(escapeCodes)) : table;
  const sheet = utils.aoa_to_sheet(cells, { dense: true });
  const workbook = { SheetNames: [name], Sheets: { [name]: sheet } };
  const bytes = writeWorkbook(workbook, {
    type: "buffer",
    bookType: "xlsx",
    compression: options.compression,
    bookSST,
  });
  return bytes.toString("base64");
}

/** @param {unknown} value */
function looksEncoded(value) {
  return typeof value === "string" && /&#?\w+;|_x[\da-f]{4}_|<!\[CDATA\[/i.test(value);
}

/** @param {unknown} value In a workbook, `_x0041_` stands for `A`. */
function escapeCodes(value) {
  return typeof value === "string" ? value.replace(/_(?=x[\da-f]{4}_)/gi, "_x005F_") : value;
}
