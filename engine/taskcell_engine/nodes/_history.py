"""What Remove Duplicates remembers from one execution to the next."""

import math
from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2b

from taskcell_engine.expressions import js
from taskcell_engine.node import Item, JsonObject, NodeError, NodeRun, Outputs
from taskcell_engine.nodes import _paths
from taskcell_engine.nodes._convert import show, to_millis
from taskcell_engine.nodes._parameters import chosen
from taskcell_engine.nodes._questions import Questions

SEEN = "removeItemsWithAlreadySeenKeyValues"
HIGHER = "removeItemsUpToStoredIncrementalKey"
LATER = "removeItemsUpToStoredDate"
# The parameter that gives an item's value under each logic.
VALUE_PARAMETERS = {SEEN: "dedupeValue", HIGHER: "incrementalDedupeValue", LATER: "dateDedupeValue"}
SCOPES = ("node", "workflow")

# The history's place in the static data.
_KEY = "removeDuplicatesHistory"


def clear(run: NodeRun) -> None:
    _static_data(run).pop(_KEY, None)


async def sift(run: NodeRun) -> Outputs:
    """The new items, and those seen before. Items with the same value stay together."""
    logic = chosen(run, "logic", tuple(VALUE_PARAMETERS))
    groups = _group(run, logic)
    stored = _static_data(run)
    history: JsonObject = stored.get(_KEY, {"logic": logic})
    if history["logic"] != logic:
        raise NodeError(
            f"The history was kept with the logic '{history['logic']}', not '{logic}'. "
            "Clear it first, with the operation 'clearDeduplicationHistory'"
        )
    if logic == SEEN:
        new, old = _sift_seen(run, groups, history.setdefault("seen", {}))
    else:
        new, old = _sift_above(await _measure(run, logic, groups), history)
    stored[_KEY] = history
    return [[item for value in values for item in groups[value]] for values in (new, old)]


def _static_data(run: NodeRun) -> JsonObject:
    return run.static_data("node" if chosen(run, "options.scope", SCOPES) == "node" else "global")


def _group(run: NodeRun, logic: str) -> dict[str, list[Item]]:
    parameter = VALUE_PARAMETERS[logic]
    read = run.reader(parameter)
    groups: defaultdict[str, list[Item]] = defaultdict(list)
    for index, item in enumerate(run.items):
        value = read(index)
        text = "" if js.is_nullish(value) else js.to_string(value)
        if logic != SEEN and not text:
            raise NodeError(f"'{parameter}' is empty for item {index}", index)
        if logic == HIGHER:
            if math.isnan(number := js.to_double(value)):
                raise NodeError(f"'{parameter}' must be a number, not {show(value)}", index)
            text = js.to_string(number)
        groups[text].append(item)
    return _paths.in_key_order(groups)


def _sift_seen(
    run: NodeRun, values: Iterable[str], seen: JsonObject
) -> tuple[list[str], list[str]]:
    size, limit = len(seen) + len(run.items), js.to_number(run.param("options.historySize"))
    if size > limit:
        raise NodeError(
            f"{len(run.items)} item(s) and the {len(seen)} remembered exceed the history's size "
            f"of {limit}. Raise 'options.historySize', or clear the history"
        )
    new: list[str] = []
    old: list[str] = []
    for value in values:
        # A digest, so that the history stays small and holds none of the items' data.
        digest = blake2b(value.encode(errors="surrogatepass"), digest_size=16).hexdigest()
        (old if digest in seen else new).append(value)
        seen[digest] = True
    if len(seen) > limit / 2:
        run.warn(f"The history holds {len(seen)} of at most {limit} values ('options.historySize')")
    return new, old


async def _measure(run: NodeRun, logic: str, values: Iterable[str]) -> dict[str, float]:
    """Each value as a number, by which to tell the later one."""
    if logic == HIGHER:
        return {value: js.to_double(value) for value in values}
    questions = Questions(run)
    moments = {value: to_millis(questions, value) for value in values}
    if await questions.fetch():
        return {value: to_millis(questions, value) for value in values}
    return moments


def _sift_above(numbers: dict[str, float], history: JsonObject) -> tuple[list[str], list[str]]:
    is_first = "highest" not in history
    mark = float(history.get("highest", -math.inf))
    # As text, because JSON has no infinity.
    history["highest"] = repr(max(mark, *numbers.values()))
    if is_first:
        return list(numbers), []
    rising = sorted(numbers, key=numbers.__getitem__)
    return [v for v in rising if numbers[v] > mark], [v for v in rising if numbers[v] <= mark]
