/** In Node, hashes and ciphers are also streams. Piping into one would fail without naming it. */
export class NoStream {
  on() {
    throw new TypeError("in scripts, crypto's objects are not streams: call update() instead");
  }
}
