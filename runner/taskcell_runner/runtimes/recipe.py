"""What every runtime provides, and the files that all of them need."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

MIB = 1 << 20
INSIDE = Path(__file__).resolve().parent.parent / "inside"


class Flavour(NamedTuple):
    """Within a language, tasks of one flavour can be given the same blank cells."""

    packages: tuple[str, ...] = ()
    heap_mib: int = 0


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to make cells of one flavour."""

    readable: Sequence[Path]
    listable: Sequence[Path] = ()
    command: Sequence[str] = ()
    modules: dict[str, Path] = field(default_factory=dict)
    distributions: Sequence[Path] = ()
    packages: dict[str, Path]
    spares: int
    spare_address_space: int = 0
    """Address space that the runtime reserves without using, beyond the task's memory limit."""


class Runtime(Protocol):
    def flavour(self, code: str, allowed_packages: Sequence[str], memory_mib: int) -> Flavour: ...

    def recipe(self, flavour: Flavour) -> Recipe:
        """May be slow, so it is called on a thread."""


def named_in(code: str, packages: Iterable[str]) -> tuple[str, ...]:
    """The packages that a script may import. Naming one needlessly only makes its cell dearer."""
    if "import" not in code and "require" not in code:
        return ()
    mentioned = {name for name in packages if name in code}
    return tuple(sorted(n for n in mentioned if re.search(rf"(?<!\w){re.escape(n)}(?!\w)", code)))


def shared_libraries(prefix: Path) -> list[Path]:
    """The system's libraries and those installed under `prefix`, but nothing else that is there."""
    mapped = (
        line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().split("\n")[:-1]
    )
    libc = {Path(path).parent for path in mapped if Path(path).name.startswith(("libc.so", "ld-"))}
    return existing([*libc, Path("/etc/ld.so.cache"), *(prefix / "lib").glob("lib*.so*")])


def existing(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if path.exists()]
