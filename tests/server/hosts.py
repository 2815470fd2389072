"""Builds workflows that take calls, hosts them, and calls them. Benchmarks use it too."""

import http.client
import json
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import urlsplit

from tests.engine.flows import Flow
from tests.services import Service

LAST_NODE = {"responseMode": "lastNode"}
BY_NODE = {"responseMode": "responseNode"}
CALL_OURSELVES = """
const {n} = $json.body;
if (n === 0) return [{json: {statuses: []}}];
const {statusCode, body} = await helpers.httpRequest({
  method: 'POST', url: $json.webhookUrl, body: {n: n - 1},
  returnFullResponse: true, ignoreHttpStatusErrors: true,
});
return [{json: {statuses: [statusCode, ...body.statuses ?? []]}}];
"""


def triggered(kind, version=1, /, *, flow_settings=None, **parameters):
    """A workflow whose only node so far is `Trigger`."""
    flow = Flow(**(flow_settings or {}))
    flow.document["nodes"].clear()
    return flow.add("Trigger", kind, version, after=[], **parameters)


def hook(path, version=2, /, **parameters):
    return triggered("webhook", version, **{"httpMethod": "POST", "path": path, **parameters})


def code(flow, source, name="Code"):
    return flow.add(name, "code", 2, jsCode=source)


def respond(flow, version=1.1, name="Respond", **parameters):
    return flow.add(name, "respondToWebhook", version, **parameters)


def setting(flow, name, /, **fields):
    rows = [{"name": key, "value": value, "type": "string"} for key, value in fields.items()]
    return flow.add(name, "set", 3.4, assignments={"assignments": rows})


def header_rows(**headers):
    entries = [{"name": name.replace("_", "-"), "value": value} for name, value in headers.items()]
    return {"responseHeaders": {"entries": entries}}


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def text(self):
        return self.body.decode()


def request(url, body=None, method="POST", **headers):
    """Anything but bytes is sent as JSON. Underscores in a header's name stand for dashes."""
    if body is not None and not isinstance(body, bytes):
        body, headers = json.dumps(body).encode(), {"content_type": "application/json", **headers}
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=60)) as connection:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, url.split(parts.netloc, 1)[1], body, named)
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())


class Host(Service):
    """`taskcell serve`, with its state in `home`."""

    def __init__(self, folder, home, *arguments, port=0, env=None):
        self.folder, self.home = folder, home
        env = {"TASKCELL_HOME": str(home), **(env or {})}
        super().__init__("serve", folder, "--port", port, *arguments, ready="listening", env=env)
        self.url = self.greeting["url"]

    def call(self, path, body=None, method="POST", **headers):
        return request(f"{self.url}/webhook/{path}", body, method, **headers)

    def get(self, path):
        return request(self.url + path, method="GET")

    def refusal(self, file_name):
        """Why the file was last refused, if it was."""
        events = [e for e in self.events("workflow refused") if e["file"].endswith(f"/{file_name}")]
        return events[-1]["reason"] if events else None


def save_all(folder, flows):
    folder.mkdir(exist_ok=True)
    for name, flow in flows.items():
        flow.save(folder / f"{name}.json")
    return folder
