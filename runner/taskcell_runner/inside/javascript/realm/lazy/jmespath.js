import { search } from "jmespath";

/**
 * @param {unknown} data
 * @param {unknown} query
 */
function $jmespath(data, query) {
  if (typeof data !== "object" || typeof query !== "string") {
    throw new TypeError("$jmespath takes an object or a list, and then a query");
  }
  return search(data, query);
}

export { $jmespath, $jmespath as $jmesPath, search };
