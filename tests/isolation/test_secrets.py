"""A cell holds nothing of the host's, and nothing of another tenant's."""

import contextlib
from pathlib import Path

import psutil

from tests.services import eventually

OWN_PID = {
    "python": "import os\nreturn host.inspect(os.getpid(), dict(os.environ))",
    "javascript": "return await host.inspect(process.pid, {...process.env})",
}
PID = {"python": "import os\nreturn os.getpid()", "javascript": "return process.pid"}


def memory_of(pid):
    regions = []
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, rights = line.split()[:2]
            start, end = (int(address, 16) for address in span.split("-"))
            if rights.startswith("rw") and end - start < 1 << 28:
                with contextlib.suppress(OSError):
                    memory.seek(start)
                    regions.append(memory.read(end - start))
    return b"".join(regions)


def test_environment_descriptors_and_memory_hold_no_secret(bare, language):
    seen = {}

    def inspect(pid, environment):
        seen["environment"] = environment
        seen["memory"] = memory_of(pid)
        seen["descriptors"] = {
            int(fd.name): str(fd.readlink()) for fd in Path(f"/proc/{pid}/fd").iterdir()
        }
        seen["runner"] = memory_of(bare.process.pid)

    for _ in range(8):  # more than the blanks that were forked before any secret was sent
        assert bare.client("b").run("return []", [{"s": "planted-by-b"}], language=language).ok
    own = [{"s": "planted-by-a"}]
    assert (
        bare.client("a")
        .run(
            OWN_PID[language], own, language=language, mode="value", functions={"inspect": inspect}
        )
        .ok
    )

    assert seen["environment"] == {}
    assert b"planted-by-a" in seen["memory"]
    assert b"planted-in-environment" in seen["runner"]
    for secret in (b"planted-by-b", b"planted-in-environment", b"sha256:"):
        assert secret not in seen["memory"]
    descriptors = seen["descriptors"]
    assert descriptors.pop(3).startswith("socket:")
    assert all(
        target.startswith(("/dev/null", "pipe:", "anon_inode:")) for target in descriptors.values()
    )


def test_a_cell_has_no_capability_but_reading(bare, language):
    def inspect(pid, _):
        return dict(
            line.split(":\t")
            for line in Path(f"/proc/{pid}/status").read_text().splitlines()
            if ":\t" in line
        )

    options = {"language": language, "mode": "value", "functions": {"inspect": inspect}}
    status = bare.client("a").run(OWN_PID[language], **options).value
    assert int(status["CapPrm"], 16) & ~(1 << 2) == 0
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")


def test_tenants_and_isolation_keys_never_share_a_cell(bare, language):
    clients = {tenant: bare.client(tenant) for tenant in "ab"}
    owners = {}
    for _ in range(5):
        for owner in (("a", ""), ("b", ""), ("a", "key"), ("b", "key")):
            options = {"language": language, "mode": "value", "isolation_key": owner[1]}
            pid = clients[owner[0]].run(PID[language], **options).value
            assert owners.setdefault(pid, owner) == owner
    assert (len(owners) == 20) is (language == "python")  # only JavaScript cells are reused


def test_an_idle_cell_is_stopped_and_wakes_for_its_next_task(bare):
    def run():
        return client.run(
            PID["javascript"], language="javascript", mode="value", isolation_key="idle"
        ).value

    client = bare.client("a")
    pid = run()
    eventually(lambda: psutil.Process(pid).status() == psutil.STATUS_STOPPED)
    assert run() == pid


def test_the_built_ins_of_nodes_own_realm_are_frozen(bare):
    code = """
        const host = Object.getPrototypeOf(require('util').promisify);
        const prototypes = [host, Object.getPrototypeOf(host), Object.getPrototypeOf(process.argv)];
        return [...prototypes, Object.prototype].map(Object.isFrozen);
    """
    frozen = bare.client("a").run(code, language="javascript", mode="value").value
    assert frozen == [True, True, True, False]
