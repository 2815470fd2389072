from pathlib import Path

import pytest

from taskcell_runner import capacity

GIB = str(1 << 30)


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"memory.max": GIB}),
        ("0::/system/taskcell", {"system/taskcell/memory.max": GIB, "system/memory.max": "max"}),
        ("0::/system/taskcell", {"system/taskcell/memory.max": "max", "system/memory.max": GIB}),
        ("5:pids:/\n4:memory:/docker/1f", {"memory/memory.limit_in_bytes": GIB}),
    ],
)
def test_the_budget_follows_the_tightest_cgroup_around_us(tmp_path, monkeypatch, own, files):
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(capacity, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(capacity, "_CGROUP_ROOT", tmp_path)
    assert capacity.default_memory_mib() == 682


def test_the_kernel_would_end_a_cell_before_the_runner(client, shared_broker):
    def score(process):
        return int(Path(f"/proc/{process.pid}/oom_score_adj").read_text())

    def cells_scores():
        family = shared_broker.descendants()
        cells = [process for process in family if process.ppid() != shared_broker.process.pid]
        return list(map(score, cells))

    assert set(
        client.run("return host.f()", mode="value", functions={"f": cells_scores}).value
    ) == {1000}
