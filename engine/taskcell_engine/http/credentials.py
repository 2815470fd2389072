"""Credentials, from the file that `n8n export:credentials --all --decrypted` writes."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from taskcell_engine.errors import NodeError, WorkflowError
from taskcell_engine.expressions import js
from taskcell_engine.items import JsonObject
from taskcell_engine.json_files import read_limited
from taskcell_engine.workflow import Node


@dataclass(frozen=True)
class Credential:
    type: str
    # Text while it is still encrypted.
    data: JsonObject | str = field(repr=False)
    name: str = ""
    id: str | int | None = None

    def text(self, key: str) -> str:
        """A field, or the empty text if it is not set."""
        if isinstance(self.data, str):
            raise self.error("is encrypted. Export it with --decrypted")
        value = self.data.get(key)
        if isinstance(value, dict):
            return js.stringify(value)
        text = "" if value is None else js.to_string(value)
        if text.startswith("=") and "{{" in text:
            # Evaluating it would take the credential into a cell.
            raise self.error(f"has an expression in '{key}', which is not implemented")
        return text.removeprefix("=")

    def required(self, key: str) -> str:
        if text := self.text(key):
            return text
        raise self.error(f"has no '{key}'")

    def error(self, problem: str) -> NodeError:
        return NodeError(f"The credential '{self.name or self.id}' {problem}")


class Credentials:
    """The credentials that the operator has given. Only the engine's own process sees them."""

    def __init__(self, credentials: Iterable[Credential] = ()) -> None:
        self._credentials = list(credentials)

    @staticmethod
    def read(path: Path) -> "Credentials":
        """Read a list of credentials, or a single one. Errors never quote the file."""
        try:
            document = json.loads(read_limited(path))
            listed = document if isinstance(document, list) else [document]
            return Credentials(msgspec.convert(listed, list[Credential]))
        except WorkflowError as error:
            problem = str(error)
        except (UnicodeError, RecursionError):
            problem = "is not JSON"
        except json.JSONDecodeError as error:
            problem = f"is not JSON: {error}"
        except msgspec.ValidationError as error:
            problem = f"is not a list of objects with 'id', 'name', 'type' and 'data': {error}"
        raise WorkflowError(f"The credentials file {path} {problem}")

    def find(self, node: Node, kind: str) -> Credential:
        """The node's credential of this type: by its id or, as ids differ by instance, its name."""
        chosen = node.credentials.get(kind)
        if not chosen:
            raise NodeError(f"The node needs a credential of the type {kind}, and names none")
        reference = chosen if isinstance(chosen, dict) else {"name": chosen}
        key, name = reference.get("id"), reference.get("name")
        of_kind = [each for each in self._credentials if each.type == kind]
        found = [each for each in of_kind if key and str(each.id) == str(key)] or [
            each for each in of_kind if name and each.name == name
        ]
        if len(found) == 1:
            return found[0]
        if found:
            raise NodeError(f"There are {len(found)} {kind} credentials '{name or key}'")
        raise NodeError(
            f"The {kind} credential '{name or key}' is missing. Give it in --credentials FILE"
        )
