"""JSON forms for the types that msgspec does not know. docs/python.md has the whole table."""

import datetime
import numbers
import os
import sys
from collections import UserString
from collections.abc import Callable, Mapping, MappingView, Sequence, Set
from types import ModuleType
from typing import Any


class Unconvertible(TypeError):
    """The message continues a sentence that starts with the value's path."""


def convert(value: object) -> object:
    """A simpler value that stands for this one. Iterators are left alone, as it may run twice."""
    # A script that has not imported these libraries cannot hold their values.
    for library, convert_its_types in (("pandas", _from_pandas), ("numpy", _from_numpy)):
        module = sys.modules.get(library)
        if module and (converted := convert_its_types(module, value)) is not NotImplemented:
            return converted
    for kinds, simplify in _STANDARD:
        if isinstance(value, kinds):
            return simplify(value)
    raise Unconvertible(f"is of type {type(value).__name__}, which has no JSON form")


def _iso_text(value: datetime.date | datetime.time) -> str:
    return value.isoformat().replace("+00:00", "Z")


def _plain_timedelta(value: datetime.timedelta) -> datetime.timedelta:
    return datetime.timedelta(value.days, value.seconds, value.microseconds)


_STANDARD: tuple[tuple[type | tuple[type, ...], Callable[[Any], object]], ...] = (
    (str, str.__str__),
    (UserString, str),
    (bytes, bytearray),
    ((datetime.date, datetime.time), _iso_text),
    (datetime.timedelta, _plain_timedelta),
    (numbers.Integral, int),
    (numbers.Real, float),
    (os.PathLike, os.fspath),
    (Mapping, dict),
    ((Sequence, Set, MappingView), list),
)


def _from_numpy(numpy: ModuleType, value: Any) -> object:
    if not isinstance(value, numpy.ndarray | numpy.generic) or value.dtype.kind == "c":
        return NotImplemented
    kind = value.dtype.kind
    if kind == "m" or (kind == "M" and numpy.datetime_data(value.dtype)[0] == "ns"):
        value = value.astype(f"{kind}8[us]")  # in some units, `tolist` gives bare integers
    elif kind == "f":
        value = value.astype(float)  # else a long double stays one
    return value.tolist()


def _from_pandas(pandas: ModuleType, value: Any) -> object:
    if value is pandas.NaT or value is pandas.NA:
        return None
    if isinstance(value, pandas.DataFrame):
        if _has_labels(value) and not set(value.index.names) <= set(value.columns):
            value = value.reset_index(allow_duplicates=True)
        _require_unique(value.columns, "columns")
        return value.to_dict("records")
    if isinstance(value, pandas.Series) and _has_labels(value):
        _require_unique(value.index, "labels")
        return value.to_dict()
    if isinstance(value, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray):
        return value.tolist()
    if isinstance(value, pandas.Period | pandas.Interval):
        return str(value)
    return NotImplemented


def _has_labels(value: Any) -> bool:
    """Whether the index holds data, as after `groupby`, and not just row numbers."""
    return len(value) > 0 and (value.index.name is not None or value.index.dtype.kind != "i")


def _require_unique(names: Any, what: str) -> None:
    if not names.is_unique:
        raise Unconvertible(f"has two {what} named {names[names.duplicated()][0]}")
