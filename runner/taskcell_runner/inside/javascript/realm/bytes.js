// Bytes cross the bridge as Latin-1 text.
import { ask } from "#core";

/** Well below the number of arguments that a call can take. */
const CHUNK_BYTES = 8192;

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
export const encode = (text, encoding) => fromLatin1(ask("recode", text, encoding, "latin1"));

/**
 * @param {Uint8Array} bytes
 * @param {BufferEncoding} encoding
 */
export const decode = (bytes, encoding) => ask("recode", toLatin1(bytes), "latin1", encoding);

/** @param {unknown} source */
export function viewBytes(source) {
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  if (!ArrayBuffer.isView(source)) throw new TypeError("expected a Buffer or other binary data");
  return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
}
