// `--frozen-intrinsics` costs V8 its fast `split(regex)`, and the slow one holds some 12 bytes for
// each character that it passes. A sheet of 100,000 rows would not fit in a cell.
const LONG_TEXT = 1_000_000;

const nativeSplit = RegExp.prototype[Symbol.split];

/** For this task alone, split long texts by searching. Groups that a pattern captures are left out. */
export function splitLongTextsBySearch() {
  /** @type {(this: RegExp, text: string, limit?: number) => string[]} */
  RegExp.prototype[Symbol.split] = function (text, limit) {
    if (text.length < LONG_TEXT) return nativeSplit.call(this, text, limit);
    const pieces = [];
    let start = 0;
    for (const match of text.matchAll(new RegExp(this, `${this.flags.replace("g", "")}g`))) {
      pieces.push(text.slice(start, match.index));
      start = match.index + match[0].length;
    }
    pieces.push(text.slice(start));
    return pieces.slice(0, limit);
  };
}
