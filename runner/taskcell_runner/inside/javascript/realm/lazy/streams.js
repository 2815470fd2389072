import { load } from "#core";
import { TransformStream } from "web-streams-polyfill";

export { ReadableStream, TransformStream, WritableStream } from "web-streams-polyfill";

const { TextDecoder, TextEncoder } = load("text");

/**
 * @param {(chunk: any) => { length: number }} convert
 * @param {() => { length: number }} convertRest
 * @returns {import("web-streams-polyfill").Transformer}
 */
function converter(convert, convertRest) {
  /** @type {(stream: { enqueue(chunk: unknown): void }, chunk: { length: number }) => void} */
  const pass = (stream, chunk) => (chunk.length > 0 ? stream.enqueue(chunk) : undefined);
  return {
    transform: (chunk, stream) => pass(stream, convert(chunk)),
    flush: (stream) => pass(stream, convertRest()),
  };
}

export class TextDecoderStream extends TransformStream {
  /** @param {unknown[]} settings */
  constructor(...settings) {
    const decoder = new TextDecoder(...settings);
    super(
      converter(
        (bytes) => decoder.decode(bytes, { stream: true }),
        () => decoder.decode(),
      ),
    );
  }
}

export class TextEncoderStream extends TransformStream {
  constructor() {
    const encoder = new TextEncoder();
    let halfCharacter = "";
    /** @param {unknown} chunk */
    function encodeWholeCharacters(chunk) {
      const text = halfCharacter + chunk;
      const last = text.slice(-1);
      halfCharacter = last >= "\ud800" && last <= "\udbff" ? last : "";
      return encoder.encode(text.slice(0, text.length - halfCharacter.length));
    }
    super(converter(encodeWholeCharacters, () => encoder.encode(halfCharacter)));
  }
}
