// The frames of docs/cell-protocol.md, over a blocking socket.
"use strict";

const { isAscii } = require("node:buffer");
const { readSync, writeSync } = require("node:fs");

const CHANNEL_FD = 3;
const HEADER_BYTES = 9;
const BUFFER_BYTES = 64 * 1024;
const OUTGOING_BYTES = 256 * 1024;
const MAX_BYTES_PER_UNIT = 3;

const NEXT = 8;
const FromCell = {
  READY: 1,
  LOG: 2,
  CALL: 3,
  ALARM: 4,
  ENTRIES: 5,
  VALUE: 6,
  ERROR: 7,
  COUNT: 9,
  SOME_ENTRIES: 10,
};

const outgoing = Buffer.allocUnsafeSlow(HEADER_BYTES + OUTGOING_BYTES);
const incoming = Buffer.allocUnsafeSlow(BUFFER_BYTES);
/** @type {Buffer} */
let unread = incoming.subarray(0, 0);

/**
 * Reads into `buffer` from `filled` on, until it holds at least `needed` bytes.
 * @param {Buffer} buffer
 * @param {number} filled
 * @param {number} needed
 */
function fill(buffer, filled, needed) {
  while (filled < needed) {
    const count = readSync(CHANNEL_FD, buffer, filled, buffer.length - filled, null);
    if (count === 0) process.exit(0);
    filled += count;
  }
  return buffer.subarray(0, filled);
}

/**
 * The next `size` bytes, which stay valid until the next call.
 * @param {number} size
 */
function peek(size) {
  if (unread.length < size) {
    const buffer = size > BUFFER_BYTES ? Buffer.allocUnsafeSlow(size) : incoming;
    unread = fill(buffer, unread.copy(buffer), size);
  }
  return unread.subarray(0, size);
}

/** @param {number} size */
function take(size) {
  const bytes = peek(size);
  unread = size > BUFFER_BYTES ? incoming.subarray(0, 0) : unread.subarray(size);
  return bytes;
}

/** @param {Buffer} bytes */
const decode = (bytes) => bytes.toString(isAscii(bytes) ? "latin1" : "utf8");

function receiveHeader() {
  const header = take(HEADER_BYTES);
  const length = header.readUInt32LE(0);
  return { kind: header.readUInt8(4), number: header.readUInt32LE(5), length };
}

function receive() {
  const { kind, number, length } = receiveHeader();
  return { kind, number, payload: decode(take(length)) };
}

/**
 * The next frame as one text, whose header is its kind in one digit and its number in eight of
 * hexadecimal. Joining them to the payload as text would copy it.
 */
function receiveText() {
  const frame = take(HEADER_BYTES + peek(HEADER_BYTES).readUInt32LE(0));
  frame.write(frame.readUInt8(4) + frame.readUInt32LE(5).toString(16).padStart(8, "0"));
  return decode(frame);
}

/** Waits to be told that there may be another task, skipping what was meant for the last one. */
function waitForNext() {
  while (receive().kind !== NEXT);
}

/**
 * @param {number} kind
 * @param {string[]} more The rest of the payload, in pieces that are never put together.
 */
function send(kind, number = 0, text = "", more = []) {
  const sizes = more.map((piece) => Buffer.byteLength(piece));
  const surelyFits = text.length * MAX_BYTES_PER_UNIT <= OUTGOING_BYTES;
  const room = Math.max(surelyFits ? OUTGOING_BYTES : Buffer.byteLength(text), ...sizes);
  const frame = room > OUTGOING_BYTES ? Buffer.allocUnsafeSlow(HEADER_BYTES + room) : outgoing;
  const length = frame.write(text, HEADER_BYTES);
  const total = sizes.reduce((sum, size) => sum + size, length);
  frame.writeUInt32LE(total, 0);
  frame.writeUInt8(kind, 4);
  frame.writeUInt32LE(number, 5);
  write(frame, HEADER_BYTES + length);
  for (const piece of more) write(frame, frame.write(piece));
}

/**
 * @param {Buffer} bytes
 * @param {number} length
 */
function write(bytes, length) {
  for (let sent = 0; sent < length;) sent += writeSync(CHANNEL_FD, bytes, sent, length - sent);
}

module.exports = {
  BUFFER_BYTES,
  FromCell,
  decode,
  peek,
  receive,
  receiveHeader,
  receiveText,
  send,
  take,
  waitForNext,
};
