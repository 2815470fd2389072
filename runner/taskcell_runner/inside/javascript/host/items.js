// Reads the ITEMS frame a few items at a time, so that a large one is never held whole as text.
"use strict";

const { BUFFER_BYTES, decode, peek, receiveHeader, take } = require("./channel.js");

/** This is between two items, unless it is within one. Then what is before it does not parse. */
const LIKELY_GAP = Buffer.from(',{"json":');
const [COMMA, OPEN, CLOSE] = Buffer.from(",[]");

function createItemServices() {
  let bytesLeft = 0;
  let gap = 0;

  return {
    /**
     * The first of the items that are left, as a list. Empty if it is as well to take them all.
     * @param {boolean} isFirst If not, those that were given last time have been parsed.
     */
    someItems(isFirst) {
      if (isFirst) {
        bytesLeft = receiveHeader().length;
      } else {
        take(gap);
        bytesLeft -= gap;
        peek(1)[0] = OPEN;
      }
      if (bytesLeft <= BUFFER_BYTES) return "";
      const bytes = peek(BUFFER_BYTES);
      gap = bytes.lastIndexOf(LIKELY_GAP);
      if (gap < 0) return "";
      bytes[gap] = CLOSE;
      const list = decode(bytes.subarray(0, gap + 1));
      bytes[gap] = COMMA;
      return list;
    },

    remainingItems: () => decode(take(bytesLeft)),
  };
}

module.exports = { createItemServices };
