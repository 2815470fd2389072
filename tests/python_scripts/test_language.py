"""Ordinary Python runs unchanged."""

import pytest

SCRIPTS = {
    "classes": (
        """
        class Base:
            def __init__(self, n): self.__n = self._m = n
            def __len__(self): return self.__n
            def __repr__(self): return f"{self.__class__.__name__}({self._m})"
        class Child(Base):
            def __init__(self): super().__init__(3)
        return [len(Child()), repr(Child()), Child.__qualname__, Child().__dict__["_m"]]
        """,
        [3, "Child(3)", "Child", 3],
    ),
    "metaclass": (
        """
        import abc
        class Shape(metaclass=abc.ABCMeta):
            @abc.abstractmethod
            def area(self): ...
        try: Shape()
        except TypeError as e: return type(e).__name__
        """,
        "TypeError",
    ),
    "main guard": ("if __name__ == '__main__':\n    return 1", 1),
    "postponed annotations": (
        '''
        """A docstring."""
        from __future__ import annotations
        import typing
        from dataclasses import dataclass, fields
        from typing import ClassVar, NamedTuple
        class Point(NamedTuple):
            x: int
        @dataclass
        class Box:
            made: ClassVar[int] = 0
            corner: Point
        later: Undefined = 1
        return [[f.name for f in fields(Box)], typing.get_type_hints(Box)["corner"].__name__]
        ''',
        [["corner"], "Point"],
    ),
    "match": (
        """
        import enum
        class Colour(enum.Enum):
            RED = 1
        match [Colour.RED, {"a": 1, "b": 2}, None]:
            case [Colour.RED, {"a": int(a) | float(a), **rest}, *_]: return [a, rest]
        """,
        [1, {"b": 2}],
    ),
    "global and nonlocal": (
        """
        total: int = 0
        count = both = 0
        def add():
            global total, both
            total += 5; both += 1
        def tick():
            nonlocal count
            count += 1
        def tock():
            nonlocal both
            both += 1
        add(); tick(); tock()
        return [total, count, both]
        """,
        [5, 1, 2],
    ),
    "star import": ("from math import *\ne = floor(e)\nreturn e", 2),
    "shadowed builtin": ("sum = sum([1, 2])\nreturn sum", 3),
    "globals": ("x = 1\nreturn [globals()['x'], '_items' in globals()]", [1, True]),
    "multi-line string": ("return '''a\n  b\nc'''", "a\n  b\nc"),
    "walrus and in-place": ("d = {'k': 1}\nd['k'] += (n := 2)\nreturn f'{d} {n=}'", "{'k': 3} n=2"),
    "generators": ("def g():\n    yield from (1, 2)\nreturn sum(g())", 3),
    "exception groups": (
        "try: raise ExceptionGroup('g', [KeyError()])\nexcept* KeyError: seen = 1\nreturn seen",
        1,
    ),
    "long expression": ("x = 1\nreturn " + " + ".join(["x"] * 600), 600),
    "empty": ("# nothing", None),
    "clean exit": ("import sys\nsys.exit(0)\nreturn 1", None),
    "threads": (
        """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(abs, [-1, -2]))
        """,
        [1, 2],
    ),
    "thread left running": (
        """
        import threading, time
        threading.Thread(target=time.sleep, args=[600]).start()
        return 1
        """,
        1,
    ),
    "a sort too large for SQLite's cache": (
        """
        from sqlite3 import connect
        db = connect(":memory:")
        db.execute("create table t(a)")
        db.executemany("insert into t values (?)", [[str(n) * 999] for n in range(3000)])
        return len(db.execute("select distinct a from t order by a desc").fetchall())
        """,
        3000,
    ),
    "await without asyncio": ("async def f(): return 2\nreturn await f()", 2),
    "async comprehension": ("async def g(): yield 1\nreturn [x async for x in g()]", [1]),
    "asyncio at the top level": (
        """
        import asyncio
        both = await asyncio.gather(asyncio.sleep(0.002, "a"), asyncio.to_thread(str, 1))
        try: await asyncio.wait_for(asyncio.sleep(600), 0.002)
        except TimeoutError: return both
        """,
        ["a", "1"],
    ),
    "asyncio.run": ("import asyncio\nreturn asyncio.run(asyncio.sleep(0.001, 7))", 7),
    "run_until_complete": (
        "from asyncio import *\nreturn get_event_loop().run_until_complete(sleep(0, 7))",
        7,
    ),
}

LIBRARY = {
    "datetime": ("datetime.datetime.strptime('3 May 2024', '%d %B %Y').strftime('%j')", "124"),
    "zoneinfo, datetime": (
        "datetime.datetime(2024, 7, 1, tzinfo=zoneinfo.ZoneInfo('Europe/Paris'))",
        "2024-07-01T00:00:00+02:00",
    ),
    "hashlib": ("hashlib.sha256(b'').hexdigest()[:8]", "e3b0c442"),
    "hmac": ("hmac.new(b'', b'', 'md5').hexdigest()[:8]", "74e6f729"),
    "csv, io": ("list(csv.DictReader(io.StringIO('a\\n1')))", [{"a": "1"}]),
    "uuid": ("uuid.uuid4().version", 4),
    "urllib.parse": ("urllib.parse.quote('a b')", "a%20b"),
    "xml.etree.ElementTree as ET": ("ET.fromstring('<a>b</a>').text", "b"),
    "email.utils": ("email.utils.parseaddr('A <a@b.c>')", ["A", "a@b.c"]),
    "sqlite3": ("sqlite3.connect(':memory:').execute('select 1 + 1').fetchone()", [2]),
    "gzip": ("gzip.decompress(gzip.compress(b'a')).decode('cp1252')", "a"),
    "os.path": ("os.path.splitext('a.txt')", ["a", ".txt"]),
    "mimetypes": ("mimetypes.guess_type('a.png')[0]", "image/png"),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_script(run, name):
    code, expected = SCRIPTS[name]
    assert run(code).value == expected


@pytest.mark.parametrize("modules", LIBRARY)
def test_standard_library(run, modules):
    expression, expected = LIBRARY[modules]
    assert run(f"import {modules}\nreturn {expression}").value == expected


def test_every_allowed_module_imports(run):
    from taskcell_runner.inside.python.imports import ALLOWED

    assert run(f"import {', '.join(ALLOWED - {'__future__'})}\nreturn 1").value == 1


@pytest.mark.parametrize(
    "code",
    ["\ufeffx = 1\r\nreturn x\r\n", "# pasted\n    x = 1\n    return x", "\tx = 1\n\treturn x"],
)
def test_script_as_editors_save_it(client, code):
    assert client.run(code, [], language="python", mode="value").value == 1


@pytest.mark.parametrize("module", ["random", "numpy.random"])
def test_each_task_draws_its_own_random_numbers(run, module):
    assert len({run(f"import {module}\nreturn {module}.random()").value for _ in range(4)}) == 4


def test_each_item_starts_with_fresh_globals(run):
    code = """
        def bump():
            global seen
            seen = globals().get("seen", 0) + 1
        bump()
        return {"seen": seen}
    """
    items = run(code, [{}, {}], "each_item").items
    assert [item["json"] for item in items] == [{"seen": 1}, {"seen": 1}]


def test_everything_printed_is_logged_a_line_at_a_time(run):
    result = run(
        """
        import logging, pprint, sys, warnings
        print("a", 1, sep="-", end="")
        print("!\\nb \\ud800", file=sys.stderr)
        pprint.pprint({"c": 1})
        logging.basicConfig(format="%(message)s", level="INFO")
        logging.info("d")
        warnings.warn("e")
        print("last", end="")
        """
    )
    warning = ["<script>:7: UserWarning: e", '  warnings.warn("e")']
    assert result.logs == ["a-1!", "b \\ud800", "{'c': 1}", "d", *warning, "last"]


def test_a_traceback_quotes_the_script(run):
    text = run(
        "import traceback\ntry:\n    1 / 0\nexcept Exception:\n    return traceback.format_exc()"
    )
    assert '"<script>", line 3, in <module>\n    1 / 0\n' in text.value


def test_a_script_may_close_its_output(run):
    result = run("import sys\nprint('a', end='')\nsys.stdout.close()\nreturn 1")
    assert (result.value, result.logs) == (1, ["a"])
