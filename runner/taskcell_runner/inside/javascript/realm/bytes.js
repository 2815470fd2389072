// Bytes cross the bridge as Latin-1 text.
import { ask } from "#core";

/** Well below the number of arguments that a call can take. */
const CHUNK_BYTES = 8192;
/** More is converted a piece at a time, or a file's copies would fill the cell. A multiple of 3. */
export const PIECE_BYTES = 3 << 15;
const PIECE_DIGITS = (PIECE_BYTES / 3) * 4;
const UTF8_NAMES = ["utf8", "utf-8"];

/** @param {Uint8Array} bytes */
export function toLatin1(bytes) {
  let text = "";
  for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
    const length = Math.min(CHUNK_BYTES, bytes.length - start);
    const chunk = new Uint8Array(bytes.buffer, bytes.byteOffset + start, length);
    text += Reflect.apply(String.fromCharCode, undefined, chunk);
  }
  return text;
}

/** @param {string} text */
export function fromLatin1(text) {
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

/**
 * @param {string} text
 * @param {BufferEncoding} encoding
 */
export function encode(text, encoding) {
  // A regular expression would change the script's `RegExp.$1`.
  const isLongUtf8 = text.length > PIECE_BYTES && UTF8_NAMES.includes(encoding.toLowerCase());
  if (isLongUtf8) return longUtf8(text);
  return fromLatin1(ask("recode", text, encoding, "latin1"));
}

/** @param {string} text */
function longUtf8(text) {
  const bytes = new Uint8Array(ask("byteLength", text, "utf8"));
  let [start, filled] = [0, 0];
  while (start < text.length) {
    let end = start + PIECE_BYTES;
    // A piece does not end between the halves of a surrogate pair.
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end -= 1;
    const piece = encode(text.slice(start, end), "utf8");
    bytes.set(piece, filled);
    [start, filled] = [end, filled + piece.length];
  }
  return bytes;
}

/**
 * @param {Uint8Array} bytes
 * @param {BufferEncoding} encoding
 */
export const decode = (bytes, encoding) => ask("recode", toLatin1(bytes), "latin1", encoding);

/** @param {Uint8Array} bytes */
export function* base64Pieces(bytes) {
  for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
    yield decode(bytes.subarray(start, start + PIECE_BYTES), "base64");
  }
}

/** @param {string} base64 */
export function fromBase64(base64) {
  const room = new Uint8Array(ask("byteLength", base64, "base64"));
  let filled = 0;
  for (let start = 0; start < base64.length; start += PIECE_DIGITS) {
    // After a line break, say, a piece could start within a group of four digits.
    if (filled * 4 !== start * 3) return encode(base64, "base64");
    const piece = encode(base64.slice(start, start + PIECE_DIGITS), "base64");
    room.set(piece, filled);
    filled += piece.length;
  }
  return filled === room.length ? room : room.slice(0, filled);
}

/** @param {unknown} source */
export function viewBytes(source) {
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  if (!ArrayBuffer.isView(source)) throw new TypeError("expected a Buffer or other binary data");
  return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
}
