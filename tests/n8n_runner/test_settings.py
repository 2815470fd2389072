import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcell import InvalidInput
from taskcell_engine.n8n_runner.offers import LANGUAGES, Offers
from taskcell_engine.n8n_runner.packages import broker_variables
from taskcell_engine.n8n_runner.settings import Settings
from taskcell_engine.n8n_runner.variables import Variables
from taskcell_runner.runtimes.recipe import named_in

TOKEN = {"N8N_RUNNERS_AUTH_TOKEN": "hush"}


def read(environment):
    return Settings.read(Variables(environment))


def allowed(environment):
    return broker_variables(Variables(environment))


def test_the_defaults_are_n8ns_and_the_token_may_be_in_a_file(tmp_path):
    (tmp_path / "token").write_text("hush\r\n")
    settings = read({"N8N_RUNNERS_AUTH_TOKEN_FILE": str(tmp_path / "token")})
    assert str(settings.url) == "http://127.0.0.1:5679/runners"
    assert (settings.auth_token, settings.concurrency, settings.task_seconds) == ("hush", 10, 300)
    assert settings.health_address is None
    assert "hush" not in repr(settings)


def test_quotes_are_dropped_as_n8n_drops_them():
    settings = read({"N8N_RUNNERS_AUTH_TOKEN": '"hush"', "GENERIC_TIMEZONE": "'Europe/Oslo'"})
    assert (settings.auth_token, settings.timezone) == ("hush", "Europe/Oslo")


def test_the_variables_of_n8ns_launcher_count_too():
    launcher = {"HEALTH_CHECK_PORT": "5680", "LOG_LEVEL": "warn"}
    settings = read(TOKEN | {f"N8N_RUNNERS_LAUNCHER_{k}": v for k, v in launcher.items()})
    assert (settings.health_address, settings.log_level) == ((None, 5680), "warning")


@pytest.mark.parametrize("uri", ["n8n:5679", "http://n8n:5679/", " http://n8n:5679 ", "'n8n:5679'"])
def test_the_address_is_read_as_people_write_it(uri):
    settings = read({**TOKEN, "N8N_RUNNERS_TASK_BROKER_URI": uri})
    assert str(settings.url) == "http://n8n:5679/runners"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("N8N_RUNNERS_AUTH_TOKEN", ""),
        ("N8N_RUNNERS_MAX_CONCURRENCY", "0"),
        ("N8N_RUNNERS_TASK_TIMEOUT", "5m"),
        ("N8N_RUNNERS_TASK_BROKER_URI", "ftp://n8n"),
        ("N8N_RUNNERS_TASK_BROKER_URI", "http://n8n:port"),
        ("N8N_RUNNERS_HEALTH_CHECK_SERVER_ENABLED", "yes"),
        ("N8N_RUNNERS_LAUNCHER_LOG_LEVEL", "loud"),
        ("N8N_RUNNERS_MAX_OLD_SPACE_SIZE", "4g"),
        ("N8N_RUNNERS_ID_FILE", "/no/such/file"),
        ("GENERIC_TIMEZONE", "Mars/Olympus"),
    ],
)
def test_a_bad_value_names_its_variable(name, value):
    with pytest.raises(InvalidInput, match=name):
        read({**TOKEN, name: value})


def test_allow_lists_become_the_brokers(tmp_path):
    for name in ("lodash", "@acme/tools", "moment", ".cache"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "package.json").write_text("{}")

    def npm(names, **more):
        env = {"NODE_FUNCTION_ALLOW_EXTERNAL": names, "TASKCELL_NODE_MODULES": str(tmp_path)}
        return allowed(env | more)["TASKCELL_NPM_PACKAGES"]

    assert npm("*") == "@acme/tools,lodash,moment"
    assert npm('"lodash,moment"') == "lodash,moment"
    assert npm("lodash/fp, @acme/tools/a,../etc") == "@acme/tools,lodash"
    assert npm("lodash", TASKCELL_NPM_PACKAGES="moment") == "lodash,moment"
    everything = allowed({"N8N_RUNNERS_EXTERNAL_ALLOW": "*"})["TASKCELL_PYTHON_PACKAGES"]
    assert "idna" in everything.split(",") and "taskcell" not in everything
    assert allowed({"N8N_RUNNERS_EXTERNAL_ALLOW": ""}) == {}


@given(st.lists(st.tuples(st.sampled_from(["take", "release", "forget"]), st.integers(0, 99))))
def test_slots_are_never_overfilled_and_every_free_one_is_on_offer(events):
    offers, with_n8n, running = Offers(2), [], []
    for event, pick in events:
        with_n8n += offers.due()
        for language in LANGUAGES:
            assert running.count(language) <= 2
            assert running.count(language) + [kind for kind, _ in with_n8n].count(language) >= 2
        if event == "take" and with_n8n:
            running += filter(None, [offers.take(with_n8n.pop(pick % len(with_n8n))[1])])
        elif event == "release" and running:
            offers.release(running.pop(pick % len(running)))
        elif event == "forget":
            offers.forget()
            with_n8n = with_n8n * (pick % 2)  # n8n may or may not have dropped them


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("return {debug: items}", ()),
        ("require('lodash/fp'); return items", ("lodash",)),
        ("import json, ms", ("ms",)),
    ],
)
def test_with_every_package_allowed_only_those_a_script_may_load_get_it_a_cell_apart(code, named):
    assert named_in(code, ["debug", "lodash", "ms"]) == named
