// The lines of an ENTRIES frame. Handing them over in pieces keeps a large result off the heap.
import { ask } from "./bridge.js";

const PIECE_LENGTH = 32 * 1024;

let piece = "";

/** @param {string} line */
export function writeLine(line) {
  piece += `${line}\n`;
  if (piece.length >= PIECE_LENGTH) ask("holdOutput", takeLines());
}

/** The lines that the host does not hold yet. */
export function takeLines() {
  const lines = piece;
  piece = "";
  return lines;
}
