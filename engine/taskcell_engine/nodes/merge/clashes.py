"""What Merge does when the items that it combines have a field in common."""

from dataclasses import dataclass
from typing import Any

from taskcell_engine.expressions import js
from taskcell_engine.node import Choice, Group, JsonObject, NodeError, NodeRun, Outputs
from taskcell_engine.nodes import _paths

_NESTED = frozenset({dict, list})
_PREFERENCES = {f"preferInput{number}": number - 1 for number in range(1, 11)}
_RESOLUTIONS = (None, "", "addSuffix", "preferLast", *_PREFERENCES)

SCHEMA = Group(
    values=Group(
        resolveClash=Choice(*_RESOLUTIONS),
        mergeMode=Choice("deepMerge", "shallowMerge"),
        overrideEmpty=False,
    )
)


@dataclass(frozen=True)
class Clashes:
    # The input whose values win.
    preferred: int
    adds_suffix: bool = False
    is_deep: bool = True
    keeps_filled: bool = False

    @staticmethod
    def of(run: NodeRun, inputs: int = 2, *, by_default: str = "preferLast") -> "Clashes":
        settings = run.param("options.clashHandling.values", default={})
        if run.version < 3 and not settings.get("resolveClash"):
            settings = {}  # The other settings are hidden then, and so ignored.
        resolution = settings.get("resolveClash") or by_default
        preferred = _PREFERENCES.get(resolution, inputs - 1)
        if resolution not in _RESOLUTIONS or preferred >= inputs:
            raise NodeError(f"Clashes cannot be resolved by '{resolution}' with {inputs} inputs")
        if resolution == "addSuffix":
            return Clashes(preferred, adds_suffix=True)
        return Clashes(
            preferred,
            is_deep=settings.get("mergeMode") != "shallowMerge",
            keeps_filled=js.truthy(settings.get("overrideEmpty")),
        )

    def label(self, inputs: Outputs) -> Outputs:
        """The inputs, with their number after each field's name if that is asked for."""
        if not self.adds_suffix:
            return inputs
        return [
            [item.with_json({f"{k}_{number}": v for k, v in item.json.items()}) for item in items]
            for number, items in enumerate(inputs, 1)
        ]

    def overlay(self, under: JsonObject, over: JsonObject) -> JsonObject:
        """Both objects' fields, where those of `over` win."""
        merged = under | over
        if len(merged) < len(under) + len(over) and (self.is_deep or self.keeps_filled):
            for key, value in over.items():
                if (type(value) in _NESTED or self.keeps_filled) and key in under:
                    merged[key] = self._settle(under[key], value)
        return _paths.in_key_order(merged) if _starts_with_number(over) else merged

    def _settle(self, under: js.Value, over: js.Value) -> js.Value:
        # Branches of one workflow share the values that neither has changed.
        if under is over or (self.keeps_filled and (over is None or over == "")):
            return under
        if self.is_deep and isinstance(over, (dict, list)):
            if isinstance(under, list):
                return self._overlay_list(under, over)
            if isinstance(under, dict) and isinstance(over, dict):
                return self.overlay(under, over)
        return over

    def _overlay_list(self, under: list[Any], over: JsonObject | list[Any]) -> js.Value:
        """Position by position. As in n8n, an object gives a list only its numbered fields."""
        if isinstance(over, list):
            shared = list(map(self._settle, under, over))
            return shared + under[len(shared) :] + over[len(shared) :]
        holder = {"list": under}
        numbered = {f"list.{key}": value for key, value in over.items() if key.isdigit()}
        settled = {path: self._settle(_paths.get(holder, path), v) for path, v in numbered.items()}
        _paths.put_all(holder, settled)
        return holder["list"]


def _starts_with_number(data: JsonObject) -> bool:
    """Whether any key is a number, since JavaScript puts those first."""
    return next(iter(data), "").isdigit()
