"""Times a file of 100 MB through `taskcell serve`: python -m bench.files [NAME...]

Each call uploads the file, and its execution is saved. Memory is the greatest sum of the resident
sizes of the server, its broker and its cells.
"""

import hashlib
import random
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.memory import Peak
from bench.scoring import median_ms
from tests.engine.flows import Flow, tagged
from tests.http.mock import Mock
from tests.server.hosts import LAST_NODE, Host, code, hook, save_all

CONTENT = random.Random(0).randbytes(100_000_000)
DIGEST = hashlib.sha256(CONTENT).hexdigest().encode()
SIZE = b"%d" % len(CONTENT)
BYTES = "application/octet-stream"
FORM = b'--x\r\nContent-Disposition: form-data; name="data"; filename="a.bin"\r\n\r\n%s\r\n--x--'
PAUSE_SECONDS = 1  # an execution is saved after it has answered

READ = "helpers.getBinaryDataBuffer(0, 'data')"
WRITE = "return {'json': {}, 'binary': {'data': %s}}"


@dataclass
class Case:
    flow: Flow
    answer: bytes = CONTENT
    wrap: Callable[[bytes], bytes] = bytes
    kind: str = BYTES


def giving_file() -> Flow:
    return hook("file", responseData="firstEntryBinary", **LAST_NODE)


def giving_data() -> Flow:
    return hook("file", options={"responsePropertyName": "data"}, **LAST_NODE)


def python(flow: Flow, source: str) -> Flow:
    return flow.add("Code", "code", 2, language="pythonNative", pythonCode=source)


def chain() -> Flow:
    flow = giving_file()
    for number in range(10):
        flow.add(f"Step {number}", "set", 3.4, **tagged(step=number))
    return code(flow, "return items")


def cases(mirror: str) -> dict[str, Case]:
    body = {"sendBody": True, "contentType": "binaryData", "inputDataFieldName": "data"}
    as_file = {"response": {"response": {"responseFormat": "file"}}}
    request = {"method": "POST", "url": mirror, "options": as_file, **body}
    return {
        "chain": Case(chain()),
        "form": Case(giving_file(), wrap=FORM.__mod__, kind="multipart/form-data; boundary=x"),
        "hash": Case(giving_data().add("Hash", "crypto", type="SHA256", binaryData=True), DIGEST),
        "http": Case(giving_file().add("Send", "httpRequest", 4.2, **request)),
        "read-js": Case(code(giving_data(), f"return {{data: (await {READ}).length}}"), SIZE),
        "read-python": Case(python(giving_data(), f"return {{'data': len({READ})}}"), SIZE),
        "copy-js": Case(
            code(giving_file(), WRITE % f"await helpers.prepareBinaryData(await {READ})")
        ),
        "copy-python": Case(python(giving_file(), WRITE % f"helpers.prepareBinaryData({READ})")),
    }


def measure(case: Case, home: Path, mirror: str) -> str:
    body = case.wrap(CONTENT)
    folder = save_all(home / "flows", {"file": case.flow})

    def call() -> None:
        answer = host.call("file", body, content_type=case.kind)
        assert answer.body == case.answer, answer.body[:200]

    with (
        Host(folder, home, "--max-body-mib", 128, "--allow-host", mirror) as host,
        Peak(host.process.pid) as peak,
    ):
        took = median_ms(call, 3, PAUSE_SECONDS)
    return f"{took:8,.0f} ms {peak.bytes / 1e6:8,.0f} MB"


def main() -> None:
    with Mock() as mock:
        mock.routes["mirror"] = lambda seen: (200, [("Content-Type", BYTES)], seen.body)
        for name, case in cases(f"{mock.url}/mirror").items():
            if name in sys.argv or len(sys.argv) == 1:
                with tempfile.TemporaryDirectory() as home:
                    print(f"{name:16}{measure(case, Path(home), mock.url)}", flush=True)


if __name__ == "__main__":
    main()
