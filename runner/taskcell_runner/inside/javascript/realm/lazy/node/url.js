// Node's `url`: the two standard classes, and the older functions, which Node itself runs.
import { load } from "#core";

import { callerOf } from "../../builtins.js";

const call = callerOf("url");

class Url {
  format() {
    return call("format", this);
  }

  /** @param {unknown} relative */
  resolve(relative) {
    return call("resolve", this.format(), relative);
  }
}

/** @param {unknown[]} args */
function parse(...args) {
  if (args[0] instanceof Url) return args[0];
  const fields = call("parse", ...args);
  if (args[1]) Object.setPrototypeOf(fields.query, null);
  return Object.assign(new Url(), fields);
}

export default {
  get URL() {
    return load("url").URL;
  },
  get URLSearchParams() {
    return load("url").URLSearchParams;
  },
  Url,
  parse,
  format: call.bind(undefined, "format"),
  resolve: call.bind(undefined, "resolve"),
  domainToASCII: call.bind(undefined, "domainToASCII"),
  domainToUnicode: call.bind(undefined, "domainToUnicode"),
};
