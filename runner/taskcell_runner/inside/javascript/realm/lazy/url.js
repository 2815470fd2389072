import URLSearchParams from "core-js-pure/stable/url-search-params";

// Its state is private, so `console.log` would show nothing.
URLSearchParams.prototype[Symbol.for("nodejs.util.inspect.custom")] = function () {
  return `URLSearchParams { ${this} }`;
};

export { default as URL } from "core-js-pure/stable/url";
export { URLSearchParams };
