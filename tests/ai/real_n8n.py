"""Holds taskcell to the real n8n, against one scripted provider. test_real_n8n.py starts this."""

import json

import pytest

from taskcell_engine.ai.sessions import Sessions
from tests.ai.agents import credentials
from tests.ai.cases import prompting, tools
from tests.ai.comparable import outcome
from tests.ai.provider import Provider
from tests.n8n_runner.double import start_runner
from tests.n8n_runner.installed import BROKER_PORT, running_n8n, script

CASES = prompting.CASES | tools.CASES


@pytest.fixture(scope="module")
def provider():
    with Provider() as server:
        yield server


@pytest.fixture(scope="module")
def n8n(tmp_path_factory):
    """Its npm package has no runner for Python, so taskcell's runs its scripts."""
    with (
        start_runner(BROKER_PORT, ready="waiting for n8n") as runner,
        running_n8n(tmp_path_factory.mktemp("n8n"), runner) as n8n,
    ):
        yield n8n


@pytest.fixture(scope="module")
def credential_ids(n8n, provider):
    return {entry["name"]: n8n.add_credential(entry) for entry in credentials(provider)}


@pytest.mark.parametrize("name", CASES)
def test_both_ask_the_same_and_end_the_same(n8n, credential_ids, provider, broker_env, name):
    flow = CASES[name](provider)
    provider.seen.clear()
    expected = outcome(run_by_n8n(n8n, credential_ids, flow), provider.seen)
    provider.seen.clear()
    assert outcome(run_by_taskcell(flow), provider.seen) == expected
    assert provider.asked


def run_by_taskcell(flow):
    """The last node's items, or None if an execution failed."""
    sessions = Sessions()
    runs = [flow.run(extras=[sessions, *flow.extras()]) for _ in range(flow.executions)]
    return None if any(ran.error for ran in runs) else [item for ran in runs for item in ran.json()]


def run_by_n8n(n8n, credential_ids, flow):
    text = json.dumps(flow.document)
    for name, id in credential_ids.items():
        text = text.replace(f'{{"name": "{name}"}}', json.dumps({"id": id, "name": name}))
    if flow.sub:
        sub = flow.sub.document
        text = text.replace('"sub"', json.dumps(n8n.activate(sub["nodes"], sub["connections"])))
    document = json.loads(text)
    start = script("Start", f"return {json.dumps(document['pinData']['Start'])}")
    run = n8n.publish(
        start, attached=document["nodes"][1:], more_connections=document["connections"]
    )
    try:
        return [item for _ in range(flow.executions) for item in run()]
    except AssertionError as error:
        assert "Error in workflow" in str(error)
        return None
