"""The node's parameters and their defaults. Versions 1 and 2 have other names than the rest."""

from taskcell_engine.http.auth import KINDS
from taskcell_engine.http.request import DEFAULT_REDIRECTS
from taskcell_engine.node import Choice, Group, Node, NodeError, NodeRun, Rows, Schema, Verbatim
from taskcell_engine.nodes import _paths

BODY_TYPES = ("json", "form-urlencoded", "multipart-form-data", "raw")
UPDATE_PARAMETER = "updateAParameterInEachRequest"
NEXT_URL = "responseContainsNextURL"

_FIRST_KINDS = {
    "basicAuth": "httpBasicAuth",
    "headerAuth": "httpHeaderAuth",
    "queryAuth": "httpQueryAuth",
}
# By `authentication`, the parameter that names the credential's type.
_TYPE_PARAMETERS = {
    "genericCredentialType": "genericAuthType",
    "predefinedCredentialType": "nodeCredentialType",
}
_ROW = {"name": "", "value": ""}


def current(node: Node) -> Schema:
    rows = Group(parameters=Rows(_ROW))
    body_row = {**_ROW, "parameterType": "formData", "inputDataFieldName": ""}
    return {
        **_common(node),
        "method": "GET",
        "curlImport": Verbatim(),
        "provideSslCertificates": Choice(False),
        "sendQuery": False,
        "specifyQuery": Choice("keypair", "json"),
        "queryParameters": rows,
        "jsonQuery": "",
        "sendHeaders": False,
        "specifyHeaders": Choice("keypair", "json"),
        "headerParameters": rows,
        "jsonHeaders": "",
        "sendBody": False,
        "contentType": Choice(*BODY_TYPES, "binaryData"),
        "specifyBody": Choice("keypair", "json", "string"),
        "bodyParameters": Group(parameters=Rows(body_row)),
        "jsonBody": "",
        "body": "",
        "rawContentType": "",
        "inputDataFieldName": "",
        "options": _options(node),
    }


def _options(node: Node) -> Group:
    # Some defaults hold only once their option has been added in the editor.
    def added(option: str) -> bool:
        return isinstance(_paths.get(node.parameters, f"options.{option}"), dict)

    follow = node.version >= 4 and added("redirect") == added("redirect.redirect")
    interval = 1000 if added("batching.batch") else 0
    response = Group(
        fullResponse=False,
        neverError=False,
        responseFormat=Choice("autodetect", "json", "text", "file"),
        outputPropertyName="data",
    )
    return Group(
        allowUnauthorizedCerts=False,
        batching=Group(batch=Group(batchSize=50, batchInterval=interval)),
        lowercaseHeaders=True,
        pagination=Group(pagination=_pagination(added("pagination.pagination"))),
        queryParameterArrays=Choice("indices", "brackets", "repeat"),
        redirect=Group(redirect=Group(followRedirects=follow, maxRedirects=DEFAULT_REDIRECTS)),
        response=Group(response=response),
        sendCredentialsOnCrossOriginRedirect=Choice(False),
        timeout=0,
        webdavMethods=Verbatim(),
    )


def _pagination(added: bool) -> Group:
    """The verbatim ones are evaluated for each page, when there is a `$response`."""
    return Group(
        paginationMode=Choice(UPDATE_PARAMETER, NEXT_URL, "off") if added else Choice("off"),
        paginationCompleteWhen=Choice("responseIsEmpty", "receiveSpecificStatusCodes", "other"),
        statusCodesWhenComplete="",
        limitPagesFetched=False,
        nextURL=Verbatim(""),
        parameters=Verbatim({}),
        completeExpression=Verbatim(""),
        maxRequests=Verbatim(100),
        requestInterval=Verbatim(0),
    )


def legacy(node: Node) -> Schema:
    rows = Group(parameter=Rows(_ROW))
    return {
        **_common(node),
        "requestMethod": "GET",
        "allowUnauthorizedCerts": False,
        "responseFormat": Choice("json", "string", "file"),
        "dataPropertyName": "data",
        "jsonParameters": False,
        "sendBinaryData": False,
        "binaryPropertyName": "data",
        **{f"{part}ParametersUi": rows for part in ("body", "header", "query")},
        **{f"{part}ParametersJson": "" for part in ("body", "header", "query")},
        "options": Group(
            batchInterval=0,
            batchSize=-1,
            bodyContentType=Choice(*BODY_TYPES),
            bodyContentCustomMimeType="",
            followAllRedirects=False,
            followRedirect=True,
            fullResponse=False,
            ignoreResponseCode=False,
            splitIntoItems=False,
            timeout=3_600_000,
            useQueryString=False,
        ),
    }


def _common(node: Node) -> Schema:
    if node.version < 2:
        return {"url": "", "authentication": Choice("none", *_FIRST_KINDS)}
    return url_and_credential(node)


def url_and_credential(node: Node) -> Schema:
    chosen = node.parameters.get("authentication")
    return {
        "url": "",
        "authentication": Choice("none", *_TYPE_PARAMETERS),
        **{
            name: Choice(None, *KINDS) if way == chosen else ""
            for way, name in _TYPE_PARAMETERS.items()
        },
    }


def credential_type(run: NodeRun) -> str | None:
    """The type of the credential that the node uses, if it uses one."""
    way = run.param("authentication")
    if way == "none":
        return None
    kind = run.param(_TYPE_PARAMETERS[way]) if way in _TYPE_PARAMETERS else _FIRST_KINDS.get(way)
    if kind not in KINDS:
        raise NodeError(f"The credential's type must be one of {', '.join(KINDS)}")
    return str(kind)
