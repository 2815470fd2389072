"""Combining the items whose fields match."""

from dataclasses import replace

from taskcell_engine.expressions import js
from taskcell_engine.node import Item, NodeError, NodeRun, Outputs
from taskcell_engine.nodes._equality import Fuzzy
from taskcell_engine.nodes._joins import Join, Matches, field_pairs
from taskcell_engine.nodes.merge.clashes import Clashes
from taskcell_engine.nodes.merge.combining import combine

# For each join mode that combines: the inputs whose unmatched items it keeps too.
_KEPT_UNMATCHED = {
    "keepMatches": (),
    "keepEverything": (0, 1),
    "enrichInput1": (0,),
    "enrichInput2": (1,),
}
_SIDES = {"both": (0, 1), "input1": (0,), "input2": (1,)}


def merge(run: NodeRun, inputs: Outputs) -> list[Item]:
    mode = run.param("joinMode")
    source = run.param("outputDataFrom") if mode in ("keepMatches", "keepNonMatches") else "both"
    if mode not in (*_KEPT_UNMATCHED, "keepNonMatches") or source not in _SIDES:
        raise NodeError(f"The output type '{mode}' with data from '{source}' is not implemented")
    combines = mode in _KEPT_UNMATCHED and source == "both"
    join = _join(run, combines)
    if run.version < 2.1:
        for side, items in enumerate(inputs):
            join.require_fields(items, side)
    kept = _KEPT_UNMATCHED.get(mode, _SIDES[source])
    if not all(inputs):
        return [item for side in kept for item in inputs[side]]
    matches = join.match(*inputs)
    if combines:
        return _combined(run, matches, kept)
    if source != "both":
        return matches.of(_SIDES[source][0], matched=mode == "keepMatches")
    return [
        item.with_json({**item.json, "_source": f"input{side + 1}"})
        for side in kept
        for item in matches.of(side, matched=False)
    ]


def _join(run: NodeRun, combines: bool) -> Join:
    if run.version < 3 or run.param("advanced"):
        pairs = field_pairs(run.param("mergeByFields.values", default=()))
    else:
        names = map(js.trim, js.to_string(run.param("fieldsToMatchString")).split(","))
        pairs = [(name, name) for name in names]
    return Join(
        pairs,
        dot_notation=not run.param("options.disableDotNotation"),
        fuzzy=Fuzzy() if run.param("options.fuzzyCompare") else None,
        first_match_only=combines and run.param("options.multipleMatches") == "first",
    )


def _combined(run: NodeRun, matches: Matches, kept: tuple[int, ...]) -> list[Item]:
    clashes = Clashes.of(run, by_default="preferInput1" if kept == (1,) else "preferLast")
    matches = replace(matches, inputs=clashes.label(matches.inputs))
    pairs = ((item, partner) for item, partners in matches.groups() for partner in partners)
    if clashes.preferred == 0:
        combined = [combine(clashes, partner, item) for item, partner in pairs]
    else:
        combined = [combine(clashes, item, partner) for item, partner in pairs]
    return combined + [item for side in kept for item in matches.of(side, matched=False)]
