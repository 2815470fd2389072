"""Installs taskcell as a user would, and runs the main job from an empty folder, unprivileged.

python -m tests.installing wheel|sdist|git|uv [PYTHON]

It builds what is committed. It takes too long to be one of the tests.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from tests.accounts import AS_NOBODY, PACKAGES, copy_python, open_to_all

ROOT = Path(__file__).parent.parent


def run(*command, **options):
    return subprocess.run(command, check=True, **options)


def build(kind, folder):
    """From a clone, so that nothing is shipped that only this checkout has."""
    run("git", "clone", "--quiet", ROOT, folder / "clone")
    flag = "--sdist" if kind == "sdist" else "--wheel"
    run(sys.executable, "-m", "build", "--quiet", flag, folder / "clone")
    (built,) = (folder / "clone/dist").iterdir()
    if built.suffix == ".whl":
        names = zipfile.ZipFile(built).namelist()
        assert all(f"{package}/py.typed" in names for package in PACKAGES)
        assert any(name.endswith("built/LICENSES.txt") for name in names)
    return built


def install(kind, python, folder, env):
    """With the `node` extra, as the job is then run with no Node on PATH."""
    # The pip that Python 3.11 ships takes a requirement's git URL only if it has a host.
    source = f"git+file://localhost{ROOT}" if kind == "git" else build(kind, folder).as_uri()
    wanted = ["--quiet", f"--constraint={ROOT}/constraints.txt", f"taskcell[node] @ {source}"]
    if kind == "uv":
        env = env | {"UV_TOOL_DIR": f"{folder}/tools", "UV_TOOL_BIN_DIR": f"{folder}/venv/bin"}
        run(
            sys.executable,
            "-m",
            "uv",
            "tool",
            "install",
            "--link-mode=copy",
            "--python",
            python,
            *wanted,
            env=env,
        )
    else:
        run(python, "-m", "venv", folder / "venv", env=env)
        run(folder / "venv/bin/pip", "install", *wanted, env=env)
    shutil.rmtree(folder / "clone", ignore_errors=True)
    return folder / "venv/bin/taskcell"


def main(kind, python=sys.executable):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        copy, env = copy_python(python, folder)
        taskcell = install(kind, copy, folder, {**os.environ, **env})
        (empty := folder / "empty").mkdir()
        workflow = shutil.copy(ROOT / "examples/orders.json", folder)
        open_to_all(folder)
        user = AS_NOBODY if os.geteuid() == 0 else ()
        command = [*user, "env", "PATH=/nonexistent", taskcell, "run", workflow]
        items = json.loads(run(*command, cwd=empty, env=env, stdout=subprocess.PIPE).stdout)
    assert items and all("customer" in item["json"] for item in items)
    print(f"{kind} on {python}: {len(items)} items")


if __name__ == "__main__":
    main(*sys.argv[1:])
