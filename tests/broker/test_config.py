import json

import pytest

from taskcell import InvalidInput
from taskcell_broker.config import Config, Principal, digest

HASH = digest("t")


def test_defaults_apply_key_by_key(tmp_path):
    (path := tmp_path / "tenants.toml").write_bytes(
        b"\xef\xbb\xbf[defaults]\r\nweight = 2\r\nlimits = {memory_mib = 64, cpu_seconds = 5}\r\n"
        b"[tenants.a]\r\nlimits.cpu_seconds = 1\r\n"
    )
    tenant = Config.load(path).tenants["a"]
    assert (tenant.weight, tenant.limits.memory_mib, tenant.limits.cpu_seconds) == (2, 64, 1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "names no tenant"),
        ("[tenants.a", "tenants.toml: Expected"),
        ("[tenants.a]\nconcurency = 1", r"\[tenants.a\].*unknown field `concurency`"),
        ("[tenants.a]\nweight = 0", "weight"),
        ("[tenants.a]\nweight = nan", "weight"),
        ("[tenants.a]\nlimits.memory_mib = 1", "limits.memory_mib"),
        ("[tenants.a]\nnpm_packages = ['../secrets']", "npm_packages"),
        ("[tenants.a]\npython_packages = ['scikit-learn']", "name that a script imports"),
        ("[tenants.a]\nreuse_cells = true", '`reuse_cells`: write "none"'),
        ("[[tenants]]\nname = 'a'", "a table of its own"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
        ("[tenants.a]\ntokens = ['tc_plain']", "not the token"),
        (f"runner_tokens = ['{HASH}']\n[tenants.a]\ntokens = ['{HASH}']", "two holders"),
        (f"[defaults]\ntokens = ['{HASH}']\n[tenants.a]", "cannot hold tokens"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, text, words):
    (path := tmp_path / "tenants.toml").write_text(text)
    with pytest.raises(InvalidInput, match=words) as refusal:
        Config.load(path)
    assert "tc_plain" not in str(refusal.value)


def test_a_minted_hash_stands_for_its_token(cli):
    minted = json.loads(cli("token", "--json").stdout)
    config = Config.parse(f"[tenants.a]\ntokens = ['{minted['hash']}']")
    assert config.principals == {digest(minted["token"]): Principal("a")}
    assert minted["token"] not in cli("token").stdout
