"""A node that takes HTTP calls: a Webhook, or a Wait that a call resumes."""

from dataclasses import dataclass

from msgspec.structs import replace

from taskcell_engine.errors import NodeError
from taskcell_engine.expressions import Parameters, Tree, is_template
from taskcell_engine.http import Credentials
from taskcell_engine.items import JsonObject
from taskcell_engine.nodes._parameters import unused
from taskcell_engine.nodes._paths import names
from taskcell_engine.nodes.webhook import methods_of
from taskcell_engine.replies import HEADERS_PARAMETER
from taskcell_engine.schema import Choice, Group, Schema, Verbatim
from taskcell_engine.server.access import Access, Secret, networks_in
from taskcell_engine.server.settings import fixed, implemented
from taskcell_engine.workflow import Node

METHODS = ("DELETE", "GET", "HEAD", "PATCH", "POST", "PUT")

_SCHEMA: Schema = {
    **unused("webhookNotice", "contentTypeNotice", "requireExecuteAccess", "multipleMethods"),
    "httpMethod": Verbatim(),
    "path": "",
    "authentication": Choice("none", "basicAuth", "headerAuth"),
    "responseMode": Choice("onReceived", "lastNode", "responseNode"),
    "responseCode": 200,
    "responseData": Choice("firstEntryJson", "allEntries", "firstEntryBinary", "noData"),
    "responseBinaryPropertyName": "data",
    "options": Group(
        allowedOrigins="*",
        binaryData=False,
        binaryPropertyName="",
        ignoreBots=False,
        ipWhitelist="",
        noResponseBody=False,
        onlyRunIf="",
        rawBody=False,
        responseCode=Group(values=Group(responseCode=200, customCode=200)),
        responseContentType="",
        responseData="",
        responseHeaders=HEADERS_PARAMETER,
        responsePropertyName="",
    ),
}


@dataclass(frozen=True)
class Endpoint:
    # Its parameters have their defaults.
    node: Node
    methods: list[str]
    access: Access
    # The parameters that may hold expressions, which see the request as `$json`.
    per_request: Tree
    # The same, ready to read, if they hold none.
    constant: Parameters | None

    @staticmethod
    def of(node: Node, credentials: Credentials) -> "Endpoint":
        """Raises `NodeError` that names what is wrong or not implemented."""
        node = replace(node, parameters=implemented(_SCHEMA, node.parameters))
        methods = methods_of(node)
        if unknown := [method for method in methods if method not in METHODS]:
            raise NodeError(f"the method {unknown[0]!r} is not implemented")
        per_request = Tree(_per_request(node))
        constant = None if per_request.templates else Parameters(per_request, {}, 0)
        return Endpoint(node, methods, _access(node, credentials), per_request, constant)

    @staticmethod
    def of_wait(node: Node, credentials: Credentials) -> "Endpoint":
        """A Wait has a Webhook's parameters among its own, and one of them under another name."""
        written = node.parameters
        if written.get("resume") == "form":
            raise NodeError("'resume' set to 'form' is not implemented")
        shared = {name: value for name, value in written.items() if name in _SCHEMA}
        shared["authentication"] = written.get("incomingAuthentication", "none")
        shared["options"] = dict(written.get("options") or {})
        shared["options"].pop("webhookSuffix", None)
        return Endpoint.of(replace(node, parameters=shared), credentials)

    @property
    def mode(self) -> str:
        return str(self.node.parameters["responseMode"])


def _access(node: Node, credentials: Credentials) -> Access:
    options = node.parameters["options"]
    origins = [origin.rstrip("/") for origin in names(fixed(options, "allowedOrigins"))]
    if not all(origin.isprintable() for origin in origins):
        raise NodeError("'allowedOrigins' must be separated by commas")
    return Access(
        Secret.of(node, fixed(node.parameters, "authentication"), credentials),
        networks_in(names(fixed(options, "ipWhitelist"))),
        [] if "*" in origins else origins,
        bool(fixed(options, "ignoreBots")),
    )


def _per_request(node: Node) -> JsonObject:
    """Only those of the node's version and mode: an export may hold others that are stale."""
    parameters, options = node.parameters, node.parameters["options"]
    for name in ("binaryData", "binaryPropertyName", "rawBody", "noResponseBody"):
        fixed(options, name)
    chosen = {"headers": options["responseHeaders"]["entries"], "status": _status(node)}
    if is_template(options["onlyRunIf"]):
        chosen["onlyRunIf"] = options["onlyRunIf"]
    mode = fixed(parameters, "responseMode")
    if mode == "onReceived" and not options["noResponseBody"]:
        chosen["text"] = options["responseData"]
    elif mode == "lastNode":
        chosen["data"] = parameters["responseData"]
        chosen["file"] = parameters["responseBinaryPropertyName"]
        chosen["property"] = options["responsePropertyName"]
        chosen["contentType"] = options["responseContentType"]
    return chosen


def _status(node: Node) -> object:
    if node.version < 2:
        return node.parameters["responseCode"]
    values = node.parameters["options"]["responseCode"]["values"]
    return values["customCode" if values["responseCode"] == "customCode" else "responseCode"]
