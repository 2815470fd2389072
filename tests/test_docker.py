"""No Docker engine is needed: the files are validated, and their commands run unprivileged."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import tomllib
from pathlib import Path

import pytest
import yaml

from taskcell import Client, Tls
from tests.services import TASKCELL, Service, require_program

ROOT = Path(__file__).parent.parent
DOCKERFILE = (ROOT / "docker/Dockerfile").read_text()


@pytest.fixture(scope="module")
def folder():
    with tempfile.TemporaryDirectory() as name:
        shutil.copytree(ROOT / "docker", name, dirs_exist_ok=True, ignore=lambda *_: ["secrets"])
        env = {**os.environ, "TASKCELL": shlex.join(TASKCELL)}
        subprocess.run([f"{name}/make-secrets"], env=env, check=True, capture_output=True)
        yield Path(name)


def token_in(path):
    return path.read_text().strip().removeprefix("TASKCELL_TOKEN=")


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_the_certificate_can_be_for_an_ip_address(tmp_path, host):
    script = shutil.copy(ROOT / "docker/make-secrets", tmp_path)
    env = {**os.environ, "TASKCELL": "true"}
    subprocess.run([script, host], env=env, check=True, capture_output=True)
    check = ["openssl", "x509", "-in", tmp_path / "secrets/broker/cert.pem", "-checkip", host]
    assert "does match" in subprocess.check_output(check, text=True)


def test_the_image_is_not_root_and_installs_extras_that_exist():
    assert re.findall(r"^USER (\d+)", DOCKERFILE, re.MULTILINE) == ["10001"]
    assert json.loads(re.search(r"^ENTRYPOINT (.*)", DOCKERFILE, re.MULTILINE)[1]) == ["taskcell"]
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    assert set(re.search(r"/source\[(.*)\]", DOCKERFILE)[1].split(",")) == extras.keys() - {"dev"}


@pytest.mark.parametrize("name", [path.name for path in ROOT.glob("docker/compose*.yaml")])
def test_compose_accepts_the_file_and_our_services_have_no_privilege(folder, name):
    text = (folder / name).read_text()
    env = {**os.environ, **dict.fromkeys(re.findall(r"\$\{(\w+):\?", text), "given")}
    command = [require_program("docker-compose"), "--file", folder / name, "config"]
    services = yaml.safe_load(subprocess.check_output(command, env=env))["services"]
    ours = [service for service in services.values() if service.get("image") == "taskcell"]
    assert ours
    for service in ours:
        assert (service["cap_drop"], service["read_only"]) == (["ALL"], True)
        assert not any("unconfined" in option for option in service.get("security_opt", ()))


def test_the_services_commands_run_unprivileged_with_nowhere_to_write(folder, unprivileged):
    assert (folder / "secrets").stat().st_mode & 0o077 == 0
    mounted = shutil.copytree(folder / "secrets/broker", unprivileged.folder / "etc")
    services = yaml.safe_load((folder / "compose.yaml").read_text())["services"]

    def start(name, ready, address, env):
        def here(text):
            return re.sub(r"\b[\w.]+:7411", address, text.replace("/etc/taskcell", str(mounted)))

        env |= {key: here(value) for key, value in services[name].get("environment", {}).items()}
        command = [*unprivileged.switch, unprivileged.python, "-m", "taskcell_cli"]
        env |= unprivileged.env | {"TASKCELL_HOME": "/nonexistent", "TMPDIR": "/nonexistent"}
        return Service(*map(here, services[name]["command"]), ready=ready, env=env, command=command)

    with start("broker", "listening", "localhost:0", {}) as broker:
        address = broker.greeting["address"]
        env = {"TASKCELL_TOKEN": token_in(folder / "secrets/runner.env")}
        token, tls = token_in(folder / "secrets/tenant.env"), Tls(ca=mounted / "cert.pem")
        with (
            start("runner", "connected", address, env),
            Client(address, token=token, tls=tls) as client,
        ):
            for language in ("python", "javascript"):
                assert client.run("return 7", language=language, mode="value").value == 7
