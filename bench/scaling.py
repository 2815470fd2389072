"""Ten times the items may take a node twelve times as long: python -m bench.scaling [NAME...]

Each load goes through `taskcell run`, from reading --input to printing the result. The command is
called in this process, with a warm broker, so that start-up does not flatter the ratio. The time is
that of the CPU, in this process, the broker and its cells.
"""

import argparse
import gc
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import partial, reduce
from pathlib import Path

import psutil

from bench.scoring import Score
from taskcell import codec
from taskcell_cli.commands import run
from tests.engine.flows import Flow, above, tagged
from tests.services import BrokerProcess

GROWTH = 10
MAX_RATIO = 12
WARM_UP_ITEMS = 100

Load = Callable[[], Flow]


def one(kind: str, version: float = 1, /, **parameters: object) -> Load:
    return lambda: Flow().add("Node", kind, version, **parameters)


def joining(kind: str, version: float, /, **parameters: object) -> Load:
    return lambda: Flow().add("Node", kind, version, after=["Start", "Start"], **parameters)


def round_trip(write: str, read: str, **parameters: object) -> Load:
    written = one("convertToFile", 1.1, operation=write, **parameters)
    return lambda: written().add("Read", "extractFromFile", operation=read)


def tracing(load: Load) -> Load:
    return lambda: load().add("Origin", "set", 3.4, **tagged(m="={{ $('Start').item.json.n }}"))


def loop() -> Flow:
    flow = Flow().add("Loop", "splitInBatches", 3, batchSize=10)
    flow.add("Body", "set", 3.4, after=("Loop", 1), **tagged(m="={{ $('Start').item.json.n }}"))
    return flow.connect("Body", "Loop").add("Done", "noOp", after="Loop")


def sub_workflow() -> Flow:
    flow = Flow().add("Called", "executeWorkflowTrigger", 1.1, after=[], inputSource="passthrough")
    flow.add("Double", "set", 3.4, **tagged(n="={{ $json.n * 2 }}"))
    flow.document["id"] = "double"
    return flow


def starting_at(kind: str, version: float, /, **parameters: object) -> Flow:
    flow = Flow().add("Node", "noOp")
    trigger = {"type": f"n8n-nodes-base.{kind}", "typeVersion": version, "parameters": parameters}
    flow.document["nodes"][0] |= trigger
    return flow


SUMMARY = {"values": [{"aggregation": "sum", "field": "n"}]}
LINKS = {"values": [{"key": "bold", "cssSelector": "b"}]}
BY_NAME = {"sortField": [{"fieldName": "name"}]}
LOADS: dict[str, Load] = {
    "set": one("set", 3.4, **tagged(m="={{ $json.n * 2 }}")),
    "set-javascript": one("set", 3.4, **tagged(m="={{ ($json.n / 3).round(2) }}")),
    "if": one("if", 2.2, **above(50)),
    "filter": one("filter", 2.2, **above(50)),
    "switch": one("switch", 3.2, rules={"values": [above(5000), above(50)]}),
    "merge-append": joining("merge", 3.2),
    "merge-position": joining("merge", 3.2, mode="combine", combineBy="combineByPosition"),
    "merge-fields": tracing(joining("merge", 3.2, mode="combine", fieldsToMatchString="n")),
    "loop": tracing(loop),
    "split-out": tracing(one("splitOut", fieldToSplitOut="tags")),
    "aggregate": one("aggregate", aggregate="aggregateAllItemData"),
    "sort": one("sort", sortFieldsUi=BY_NAME),
    "limit": one("limit", maxItems=5000, keep="lastItems"),
    "remove-duplicates": one("removeDuplicates", 2),
    "summarize": one("summarize", 1.1, fieldsToSummarize=SUMMARY, fieldsToSplitBy="name"),
    "rename-keys": one("renameKeys", keys={"key": [{"currentKey": "n", "newKey": "m"}]}),
    "compare-datasets": joining(
        "compareDatasets", 2.3, mergeByFields={"values": [{"field1": "n", "field2": "n"}]}
    ),
    "item-lists": one("itemLists", 3.1, operation="sort", sortFieldsUi=BY_NAME),
    "code": one("code", 2, jsCode="return items.map(({ json }) => ({ m: json.n }))"),
    "function": one("function"),
    "function-item": one("functionItem"),
    "date-time": one("dateTime", 2, operation="addToDate", magnitude="={{ $json.at }}", duration=1),
    "crypto": one("crypto", type="SHA256", value="={{ $json.name }}"),
    "html-template": one("html", 1.2, html="<p>{{ $json.name }}</p>"),
    "html-extract": one("html", 1.2, operation="extractHtmlContent", extractionValues=LINKS),
    "html-table": one("html", 1.2, operation="convertToHtmlTable"),
    "xml-read": one("xml"),
    "xml-write": one("xml", mode="jsonToxml"),
    "markdown-read": one("markdown", mode="markdownToHtml", markdown="={{ $json.name }}"),
    "markdown-write": one("markdown", html="={{ $json.data }}"),
    "file-csv": round_trip("csv", "csv"),
    "file-xlsx": round_trip("xlsx", "xlsx"),
    "file-json": round_trip("toJson", "fromJson"),
    "file-text": round_trip("toText", "text", sourceProperty="name"),
    "file-base64": round_trip("toBinary", "binaryToPropery", sourceProperty="encoded"),
    "stop-and-error": lambda: (
        Flow()
        .add("Node", "stopAndError", errorMessage="no", settings={"onError": "continueErrorOutput"})
        .add("Failed", "noOp", after=("Node", 1))
    ),
    "execute-workflow": tracing(one("executeWorkflow", 1, workflowId="double")),
    "webhook": partial(starting_at, "webhook", 2, path="orders"),
    "schedule": partial(starting_at, "scheduleTrigger", 1.2),
}


def plain(n: int, name: str) -> dict[str, object]:
    return {
        "n": n,
        "name": name,
        "tags": ["a", "b"],
        "at": 1_700_000_000 + n,
        "data": f"<p><b>{name}</b></p>",
        "encoded": "aGk=",
    }


def wide(n: int, name: str) -> dict[str, object]:
    return plain(n, name) | {f"column{k}": n + k if k % 2 else f"cell {k}" for k in range(40)}


def deep(n: int, name: str) -> dict[str, object]:
    return plain(n, name) | {"deep": reduce(lambda inner, _: {"in": [inner]}, range(8), n)}


def foreign(n: int, name: str) -> dict[str, object]:
    return plain(n, f"Zoë 김민준 😀 {name}") | {"도시": "São Paulo"}


SHAPES = {shape.__name__: shape for shape in (plain, wide, deep, foreign)}


def write_items(folder: Path, shape: str, count: int) -> Path:
    items = [SHAPES[shape](n, f"name {n * 7919 % count}") for n in range(count)]
    path = folder / f"{count}.items"
    path.write_bytes(codec.encode(items))
    return path


def cpu_ms(broker: BrokerProcess) -> float:
    """A process that has ended counts towards its parent."""
    seconds = time.process_time()
    for process in (psutil.Process(broker.process.pid), *broker.descendants()):
        with suppress(psutil.NoSuchProcess):
            used = process.cpu_times()
            seconds += used.user + used.system + used.children_user + used.children_system
    return seconds * 1000


def run_ms(arguments: list[str], items: Path, broker: BrokerProcess) -> float:
    log = items.with_suffix(".log")
    gc.collect()
    began = cpu_ms(broker)
    with (
        Path(os.devnull).open("w") as nowhere,
        log.open("w", buffering=1) as progress,
        redirect_stdout(nowhere),
        redirect_stderr(progress),
    ):
        try:
            run.command.main([*arguments, "--broker", broker.address, "--input", str(items)])
        except SystemExit as ending:
            if ending.code:
                raise RunFailed(log.read_text().strip()) from None
    return cpu_ms(broker) - began


class RunFailed(Exception):
    pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(LOADS))
    parser.add_argument("--items", type=int, default=10_000, help="the smaller size")
    parser.add_argument("--shape", choices=SHAPES, default="plain", help="of each item")
    parser.add_argument("--times", type=int, default=3, help="runs of each size; the best counts")
    options = parser.parse_args()
    if unknown := set(options.names) - set(LOADS):
        parser.error(f"no such load: {', '.join(sorted(unknown))}")

    with Score() as score, BrokerProcess() as broker, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sub_workflow().save(folder / "double.json")
        counts = (WARM_UP_ITEMS, options.items, options.items * GROWTH)
        warm_up, *sizes = (write_items(folder, options.shape, count) for count in counts)
        for load in options.names or LOADS:
            file = LOADS[load]().save(folder / "load.workflow")
            measure = partial(run_ms, [str(file), "--workflows", name], broker=broker)
            try:
                measure(warm_up)
                rounds = [list(map(measure, sizes)) for _ in range(options.times)]
            except RunFailed as failure:
                score.check(load, str(failure), False)
                continue
            small, large = map(min, zip(*rounds, strict=True))
            figures = f"{small:7.0f} ms {large:7.0f} ms {large / small:5.1f}x"
            score.check(load, figures, large <= MAX_RATIO * small)


if __name__ == "__main__":
    main()
