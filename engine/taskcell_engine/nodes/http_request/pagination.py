"""Asks for page after page until the workflow's condition holds, or a limit is reached."""

import re
from dataclasses import replace
from urllib.parse import parse_qsl

from taskcell_engine.expressions import Parameters, js
from taskcell_engine.http import Network
from taskcell_engine.http.encoding import MULTIPART, content_type_of, merge_headers
from taskcell_engine.http.request import Request, with_fields
from taskcell_engine.http.response import Response, StatusError
from taskcell_engine.http.urls import Url
from taskcell_engine.js_json import json_or_text
from taskcell_engine.node import JsonObject, NodeError, NodeRun
from taskcell_engine.nodes._parameters import amount
from taskcell_engine.nodes.http_request.call import Call, named_values
from taskcell_engine.nodes.http_request.results import format_of
from taskcell_engine.nodes.http_request.schemas import NEXT_URL

# Unless the node sets its own limit.
MAX_PAGES = 10_000
MAX_IDENTICAL_PAGES = 5
# All the pages of one item may be this many times the size limit of one response.
SIZE_FACTOR = 8

_SETTINGS = "options.pagination.pagination"
_PARTS = ("qs", "headers", "body")


class PageError(StatusError):
    """A page that was not the last has a status other than 2xx."""


class Pagination:
    def __init__(self, run: NodeRun) -> None:
        self._run = run
        self._settings = run.node.parameters["options"]["pagination"]["pagination"] | run.param(
            _SETTINGS
        )
        self._until = self._settings["paginationCompleteWhen"]
        self._last_statuses = re.findall(r"\d+", str(self._settings["statusCodesWhenComplete"]))

    @staticmethod
    def of(run: NodeRun) -> "Pagination | None":
        is_on = run.param(f"{_SETTINGS}.paginationMode", default="off") != "off"
        return Pagination(run) if is_on else None

    def check(self) -> None:
        """Raise if the settings are incomplete."""
        self._templates()

    async def fetch(self, network: Network, call: Call, index: int) -> list[Response]:
        pages: list[Response] = []
        size, max_size = 0, network.max_response_bytes * SIZE_FACTOR
        values = await self._evaluate(call, index, {}, 0)
        while True:
            page = await network.send(self._next_request(call.request, values, index))
            pages.append(page)
            if (size := size + len(page.content)) > max_size:
                raise NodeError(f"The pages together exceed the limit of {max_size:,} bytes")
            body = _body(call, page)
            shown = {"body": body, "headers": page.headers, "statusCode": page.status}
            values = await self._evaluate(call, index, shown, len(pages))
            limit = amount(values.get("limit", index, 0), "maxRequests")
            if 0 < limit <= len(pages) or not self._goes_on(call, page, body, values, index):
                return pages
            _check_progress(pages, bounded=limit > 0)
            if seconds := amount(values.get("interval", index), "requestInterval") / 1000:
                await self._run.services.clock.sleep(seconds)

    def _templates(self) -> JsonObject:
        """What is evaluated before each request."""
        settings = self._settings
        templates = {"interval": settings["requestInterval"]}
        if js.truthy(settings["limitPagesFetched"]):
            templates["limit"] = settings["maxRequests"]
        if self._until == "other":
            condition = re.fullmatch(r"(?s)=\s*{{(.*)}}\s*", str(settings["completeExpression"]))
            if not condition:
                raise NodeError("The condition that completes pagination must be an expression")
            # Negated, so that a condition which cannot be evaluated ends the series.
            templates["more"] = "={{ !(" + condition[1] + "\n) }}"
        if settings["paginationMode"] == NEXT_URL:
            return templates | {"url": settings["nextURL"]}
        rows = [
            {"type": "qs", "name": "", "value": "", **row}
            for row in settings["parameters"].get("parameters") or [{}]
        ]
        if any("" in (row["name"], row["value"]) or row["type"] not in _PARTS for row in rows):
            raise NodeError("Each pagination parameter needs a name, a value and a known type")
        return templates | {"rows": rows}

    async def _evaluate(self, call: Call, index: int, last: JsonObject, count: int) -> Parameters:
        variables = {
            "$request": _shown(call.request),
            "$response": last,
            "$version": self._run.version,
            "$pageCount": count,
        }
        return await self._run.evaluate(self._templates(), variables=variables, only=index)

    def _next_request(self, first: Request, values: Parameters, index: int) -> Request:
        if self._settings["paginationMode"] == NEXT_URL:
            return _at_url(first, values.get("url", index))
        rows = values.get("rows", index)
        query, headers, body = (
            dict(named_values(row for row in rows if row["type"] == part)) for part in _PARTS
        )
        return replace(
            first,
            query=_merged(first.query, query),
            headers=merge_headers(first.headers, headers),
            body=_merged(first.body, body)
            if isinstance(first.body, dict)
            else with_fields(first.body, body),
        )

    def _goes_on(
        self, call: Call, page: Response, body: js.Value, values: Parameters, index: int
    ) -> bool:
        if self._until == "other":
            more = js.truthy(values.get("more", index)) or not (page.ok or call.never_error)
            for warning in values.warnings:
                self._run.warn(warning)
        elif self._until == "responseIsEmpty":
            more = bool(page.content) and body != [] and js.truthy(body)
        else:
            more = str(page.status) not in self._last_statuses
        if more and not page.ok:
            raise PageError(page, call.request.auth)
        return more


def _at_url(first: Request, target: js.Value) -> Request:
    if target is js.UNDEFINED:
        return first
    if not isinstance(target, str) or not target.strip():
        raise NodeError("The next page has no URL. Set pagination to complete on such a page")
    url = first.auth.removed_from(Url.parse(target, first.url))
    request = first.moved_to(url)
    given = dict(parse_qsl(url.query, keep_blank_values=True))
    return replace(request, query={k: v for k, v in request.query.items() if k not in given})


def _merged(base: js.Value, update: js.Value) -> js.Value:
    if not (isinstance(base, dict) and isinstance(update, dict)):
        return update
    return base | {key: _merged(base.get(key), value) for key, value in update.items()}


def _body(call: Call, page: Response) -> js.Value:
    """`$response.body`."""
    detected = format_of(call, page)
    if detected == "file":
        return {}
    return (
        page.text if call.format == "autodetect" and detected == "text" else json_or_text(page.text)
    )


def _shown(request: Request) -> JsonObject:
    """`$request`, which goes to a cell and so holds nothing of the credential."""
    headers = {name.lower(): value for name, value in request.headers.items()}
    shown = {"headers": headers, "method": request.method, "uri": request.url.address}
    if (
        isinstance(request.body, dict | list | str)
        and content_type_of(request.headers) != MULTIPART
    ):
        shown["body"] = request.body
    return shown | {"qs": request.query}


def _check_progress(pages: list[Response], bounded: bool) -> None:
    latest = [page.content for page in pages[-MAX_IDENTICAL_PAGES:]]
    if latest.count(latest[-1]) == MAX_IDENTICAL_PAGES:
        raise NodeError(
            f"The server sent the same page {MAX_IDENTICAL_PAGES} times in a row",
            description="Check what changes from page to page, and when pagination completes.",
        )
    if not bounded and len(pages) >= MAX_PAGES:
        raise NodeError(
            f"Pagination has not completed after {MAX_PAGES:,} pages",
            description="To fetch more, limit the pages fetched to a higher number.",
        )
