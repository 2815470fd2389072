"""Holds what a model wrote against a schema. Neither is trusted, so the work is bounded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice

import msgspec
from jsonschema import Draft7Validator, FormatChecker, SchemaError, ValidationError, validators
from jsonschema.protocols import Validator
from referencing import Registry
from referencing.exceptions import Unresolvable

from taskcell import Limits
from taskcell_engine.expressions import js
from taskcell_engine.node import JsonObject, NodeError, NodeRun

MAX_CHECKS = 200_000
MAX_PROBLEMS = 5

_MAX_PROBLEM_LENGTH = 300
_MATCH = "return pairs.map(([pattern, text]) => new RegExp(pattern).test(text))"
_MATCH_LIMITS = Limits(cpu_seconds=2)

_Keyword = Callable[[Validator, js.Value, js.Value, JsonObject], Iterator[ValidationError] | None]


async def conformed(run: NodeRun, value: js.Value, schema: JsonObject, subject: str) -> js.Value:
    """The value with the schema's defaults, without the fields that it does not name."""
    check = _Check()
    with _blaming_the_schema(run, schema):
        value = _trimmed(value, schema)
        problems = check.problems(value, schema)
        while pairs := [pair for pair, found in check.matches.items() if found is None]:
            # A regular expression can run for ever, so it runs in a cell.
            output = await run.script(
                _MATCH, [], mode="value", variables={"pairs": pairs}, limits=_MATCH_LIMITS
            )
            results = msgspec.json.decode(output, type=list[bool])
            check.matches.update(zip(pairs, results, strict=True))
            problems = check.problems(value, schema)
    if problems:
        raise NodeError(f"{subject}: {'; '.join(problems)}")
    return value


@contextmanager
def _blaming_the_schema(run: NodeRun, schema: JsonObject) -> Iterator[None]:
    subject = f"The schema in '{run.node.name}' is not valid"
    try:
        # Without formats, as those would hold its patterns to Python's syntax.
        Draft7Validator.check_schema(schema, format_checker=FormatChecker(formats=()))
        yield
    except SchemaError as error:
        raise NodeError(f"{subject}: {_describe(error)}") from None
    except (Unresolvable, RecursionError):
        raise NodeError(f"{subject}: a '$ref' leads nowhere, or in a circle") from None


class _Check:
    def __init__(self) -> None:
        # By pattern and text. None stands for one that has yet to be tried.
        self.matches: dict[tuple[str, str], bool | None] = {}
        self._left = MAX_CHECKS
        keywords = {**Draft7Validator.VALIDATORS, "pattern": self._pattern}
        counted = {name: self._counted(name, keyword) for name, keyword in keywords.items()}
        self._kind = validators.extend(Draft7Validator, counted)  # type: ignore[no-untyped-call]

    def problems(self, value: js.Value, schema: JsonObject) -> list[str]:
        # With a registry of its own, it fetches nothing.
        errors = self._kind(schema, registry=Registry()).iter_errors(value)
        return [_describe(error) for error in islice(errors, MAX_PROBLEMS)]

    def _counted(self, name: str, keyword: _Keyword) -> _Keyword:
        def check(
            validator: Validator, rule: js.Value, value: js.Value, schema: JsonObject
        ) -> Iterator[ValidationError]:
            size = sum(len(each) for each in (rule, value) if isinstance(each, list | dict))
            self._spend(size * size if name == "uniqueItems" else size)
            for error in keyword(validator, rule, value, schema) or ():
                self._spend(len(error.message) // 16)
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
