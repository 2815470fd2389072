"""Asks a model through the `openai` library, whose requests all leave by way of `Network`.

The library decides what to try again and how long to wait. It opens no connection and never holds
the key, and its own headers are dropped, so nothing that it reads from the environment has effect.
"""

from contextlib import suppress
from dataclasses import dataclass

import httpx2
import openai

from taskcell import codec
from taskcell_engine.expressions import js
from taskcell_engine.http import Network
from taskcell_engine.http.auth import Auth
from taskcell_engine.http.encoding import JSON
from taskcell_engine.http.request import Request
from taskcell_engine.http.response import MAX_DESCRIPTION, RequestError, Response
from taskcell_engine.http.urls import Url
from taskcell_engine.js_json import json_or_text
from taskcell_engine.node import JsonObject, NodeError

_RETRY_HEADERS = ("retry-after", "retry-after-ms", "x-should-retry")
# Unlike a refused address, a false certificate or an oversized response, these may pass.
_TRANSIENT = ("ECONN", "ENOTFOUND", "EHOST", "ENET", "EPIPE", "ETIMEDOUT", "ERR_BAD_RESPONSE")


@dataclass(frozen=True)
class Provider:
    network: Network
    base_url: Url
    auth: Auth
    timeout_ms: float
    retries: int

    async def post(self, path: str, body: JsonObject) -> JsonObject:
        """The JSON that the provider answers, or a `NodeError` with its explanation."""
        transport = _Transport(self, path)
        async with openai.AsyncOpenAI(
            api_key="unused",
            base_url=self.base_url.origin,
            max_retries=self.retries,
            http_client=httpx2.AsyncClient(transport=transport, trust_env=False),
        ) as client:
            # The transport's outcome says more than the library's errors.
            with suppress(openai.APIError):
                await client.post(path, content=codec.encode(body), cast_to=httpx2.Response)
        if isinstance(transport.outcome, NodeError):
            raise transport.outcome
        return self._read(transport.outcome)

    def _read(self, response: Response) -> JsonObject:
        answer = json_or_text(response.text)
        # Some gateways report a failure with the status 200.
        if response.ok and isinstance(answer, dict) and not answer.get("error"):
            return answer
        explanation = _error_in(response).get("message") or response.text or "it gave no reason"
        what = "no usable answer" if response.ok else f"status {response.status}"
        quoted = self.auth.hide(js.to_string(explanation))[:MAX_DESCRIPTION]
        raise NodeError(f"The model at {self.base_url.origin} gave {what}: {quoted}")


class _Transport(httpx2.AsyncBaseTransport):
    def __init__(self, provider: Provider, path: str) -> None:
        self._provider = provider
        base = provider.base_url
        self._url = Url.parse(f"{base.origin}{base.path.rstrip('/')}{path}?{base.query}")
        # Of the latest try.
        self.outcome: Response | NodeError = NodeError("The request to the model was not sent")

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        provider = self._provider
        outgoing = Request(
            "POST",
            self._url,
            headers={"Accept": JSON, "Content-Type": JSON},
            body=request.content,
            timeout_ms=provider.timeout_ms,
            auth=provider.auth,
        )
        try:
            self.outcome = response = await provider.network.send(outgoing)
        except RequestError as error:
            self.outcome = error
            if error.code.startswith(_TRANSIENT):
                raise httpx2.TransportError(error.message) from None
            raise
        headers = {name: value for name in _RETRY_HEADERS if (value := response.header(name))}
        # It comes with the status 429, but waiting does not help.
        if not response.ok and _error_in(response).get("code") == "insufficient_quota":
            headers["x-should-retry"] = "false"
        return httpx2.Response(response.status, headers=httpx2.Headers(headers, "latin-1"))


def _error_in(response: Response) -> JsonObject:
    answer = json_or_text(response.text)
    error = answer.get("error") if isinstance(answer, dict) else None
    return error if isinstance(error, dict) else {}
