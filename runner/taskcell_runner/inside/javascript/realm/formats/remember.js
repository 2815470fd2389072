/**
 * `make`, except that it gives its last result again for the same argument. Options that do not
 * vary are one object for all items, so a converter is set up once.
 * @template Argument, Result
 * @param {(argument: Argument) => Result} make
 * @returns {(argument: Argument) => Result}
 */
export function rememberLast(make) {
  /** @type {{ argument: Argument, result: Result } | undefined} */
  let last;
  return (argument) => {
    if (!last || last.argument !== argument) last = { argument, result: make(argument) };
    return last.result;
  };
}
