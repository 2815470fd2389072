"""Checks a value against a JSON Schema. Neither is trusted, so the work is bounded."""

import json
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import islice

from jsonschema import Draft7Validator, FormatChecker, SchemaError, ValidationError, validators
from jsonschema.protocols import Validator
from referencing import Registry
from referencing.exceptions import Unresolvable

from taskcell_engine.ai.json_schema import size_of
from taskcell_engine.expressions import js
from taskcell_engine.node import JsonObject, NodeError

MAX_CHECKS = 200_000
MAX_PROBLEMS = 5

_MAX_PROBLEM_LENGTH = 300
# For each part of the schema with each part of the value. Only references that multiply need more.
_CHECKS_PER_PAIR = 4
_MIN_CHECKS = 2000

_Keyword = Callable[[Validator, js.Value, js.Value, JsonObject], Iterator[ValidationError] | None]


class Check:
    """One value against one schema. Its patterns are left to the caller, through `matches`."""

    def __init__(self, value: js.Value, schema: JsonObject, node: str) -> None:
        self._invalid = f"The schema in '{node}' is not valid"
        try:
            # Without formats, as those would hold its patterns to Python's syntax.
            Draft7Validator.check_schema(schema, format_checker=FormatChecker(formats=()))
        except SchemaError as error:
            raise NodeError(f"{self._invalid}: {_describe(error)}") from None
        self.value = _trimmed(value, schema)
        # By pattern and text. None stands for one that has yet to be tried.
        self.matches: dict[tuple[str, str], bool | None] = {}
        pairs = size_of(schema) * size_of(self.value)
        self._left = min(_MIN_CHECKS + _CHECKS_PER_PAIR * pairs, MAX_CHECKS)
        own = {"pattern": self._pattern, "uniqueItems": _unique, "multipleOf": _multiple}
        keywords = {**Draft7Validator.VALIDATORS, **own}
        counted = {name: self._counted(keyword) for name, keyword in keywords.items()}
        kind = validators.extend(Draft7Validator, counted)  # type: ignore[no-untyped-call]
        # With a registry of its own, it fetches nothing.
        self._validator: Validator = kind(schema, registry=Registry())

    def problems(self) -> list[str]:
        try:
            return [*map(_describe, islice(self._validator.iter_errors(self.value), MAX_PROBLEMS))]
        except (Unresolvable, RecursionError):
            raise NodeError(f"{self._invalid}: a '$ref' leads nowhere, or in a circle") from None

    def _counted(self, keyword: _Keyword) -> _Keyword:
        def check(
            validator: Validator, rule: js.Value, value: js.Value, schema: JsonObject
        ) -> Iterator[ValidationError]:
            self._spend(sum(len(each) for each in (rule, value) if isinstance(each, list | dict)))
            for error in keyword(validator, rule, value, schema) or ():
                self._spend(len(error.message) // 64)
                yield error

        return check

    def _spend(self, members: int) -> None:
        self._left -= 1 + members // 16
        if self._left < 0:
            raise NodeError("There is too much to check against the schema")

    def _pattern(
        self, validator: Validator, pattern: str, value: js.Value, schema: JsonObject
    ) -> Iterator[ValidationError]:
        if isinstance(value, str) and self.matches.setdefault((pattern, value), None) is False:
            yield ValidationError(f"it does not match {pattern}")


def _unique(
    validator: Validator, wanted: bool, value: js.Value, schema: JsonObject
) -> Iterator[ValidationError]:
    """The library's own compares every member with every other."""
    members = value if wanted and isinstance(value, list) else []
    if len({json.dumps(member, sort_keys=True) for member in members}) < len(members):
        yield ValidationError("it has the same member twice")


def _multiple(
    validator: Validator, step: float, value: js.Value, schema: JsonObject
) -> Iterator[ValidationError]:
    """The library's own divides floats, by which 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value} is not a multiple of {step}")


def _describe(error: ValidationError | SchemaError) -> str:
    place = ".".join(map(str, error.absolute_path))
    return f"{f'at {place}, ' if place else ''}{error.message}"[:_MAX_PROBLEM_LENGTH]


def _trimmed(value: js.Value, schema: js.Value) -> js.Value:
    if isinstance(value, list) and isinstance(schema, dict):
        return [_trimmed(member, schema.get("items")) for member in value]
    if not (isinstance(value, dict) and isinstance(schema, dict) and "properties" in schema):
        return value
    kept = {}
    for name, field in schema["properties"].items():
        # Models write null for a field that they have nothing to say about.
        unsaid = value.get(name) is None and name not in schema.get("required", ())
        if name in value and not (unsaid and _excludes_null(field)):
            kept[name] = _trimmed(value[name], field)
        elif isinstance(field, dict) and "default" in field:
            kept[name] = field["default"]
    if not schema.keys() & {"additionalProperties", "allOf", "anyOf", "oneOf", "if"}:
        return kept
    return kept | {name: each for name, each in value.items() if name not in schema["properties"]}


def _excludes_null(schema: js.Value) -> bool:
    return isinstance(schema, dict) and "null" not in schema.get("type", "null")
