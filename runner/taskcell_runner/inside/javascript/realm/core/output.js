// The lines of a list. A long one leaves in pieces, which the runner checks while more are written.
import { ask } from "./bridge.js";

const PIECE_LENGTH = 48 * 1024;

export class Lines {
  /** Those that have not been sent. */
  rest = "";
  #hasBegun = false;
  #inputs;
  #count;

  /**
   * @param {number} inputs
   * @param {number} count
   */
  constructor(inputs, count) {
    this.#inputs = inputs;
    this.#count = count;
  }

  /** @param {string} line */
  write(line) {
    if (this.rest.length >= PIECE_LENGTH) {
      if (!this.#hasBegun) ask("sendCount", this.#count);
      this.#hasBegun = true;
      ask("sendEntries", this.#inputs, this.rest);
      this.rest = "";
    }
    this.rest += `${line}\n`;
  }
}
