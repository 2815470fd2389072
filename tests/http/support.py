"""Runs an HTTP Request node."""

from taskcell_engine.http import Credentials, Network
from taskcell_engine.http.credentials import Credential
from taskcell_engine.services import Clock
from tests.engine.flows import Flow

CONTINUE = {"onError": "continueRegularOutput"}
SECRET = "s3cr/et+key=="


def flow(url, version=4.5, /, *, items=({},), settings=None, kind=None, **parameters):
    """With a `kind`, the node uses the credential of that type with the id 1."""
    if kind:
        parameters = {
            "authentication": "genericCredentialType",
            "genericAuthType": kind,
        } | parameters
        settings = {"credentials": {kind: {"id": "1", "name": "Key"}}, **(settings or {})}
    return Flow(list(items)).add(
        "Node", "httpRequest", version, settings=settings, url=url, **parameters
    )


def fetch(url, version=4.5, /, *, network=None, clock=None, credential=None, **parameters):
    """`credential` is a type and its data. Unless `network` says otherwise, mocks are allowed."""
    kind, data = credential or (None, None)
    credentials = Credentials([Credential(kind, data, "Key", "1")] if kind else [])
    extras = [network or Network(["127.0.0.1", "127.0.0.2"]), credentials]
    return flow(url, version, kind=kind, **parameters).run(extras=extras, clock=clock or Clock())


def rows(*pairs, key="parameters"):
    return {key: [p if isinstance(p, dict) else {"name": p[0], "value": p[1]} for p in pairs]}


def response(**options):
    return {"response": {"response": options}}


def pagination(**options):
    return {"pagination": {"pagination": options}}
