"""A small web server for tests, on a loopback address.

/echo...        the request, as JSON
/reply...       ?status=, ?reason=, ?type=, ?body= or ?hex=, ?delay= and ?h-NAME= shape the answer
/pages          ?page= (from 0) of ?total=; past the end, an empty list with the status ?end=
/linked         ?page= of three, each with the URL of the next
"""

import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit


@dataclass
class Seen:
    """A request that arrived."""

    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


class Mock(ThreadingHTTPServer):
    """`routes` maps further paths to functions from a `Seen` to (status, headers, body)."""

    request_queue_size = 256

    def __init__(self, host="127.0.0.1", port=0, tls=None):
        super().__init__((host, port), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{host}:{self.server_port}"
        self.seen = []
        self.routes = {"echo": echo, "reply": reply, "pages": pages, "linked": linked}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients that time out or refuse a response hang up, as they should."""

    def reply(self, body="", type="application/json", path="", headers=None, **more):
        """The URL that answers with this."""
        given = {"hex": body.hex()} if isinstance(body, bytes) else {"body": body}
        given |= {f"h-{name}": value for name, value in (headers or {}).items()}
        return f"{self.url}/reply{path}?{urlencode({**given, 'type': type, **more})}"

    def redirect(self, to, status=302):
        return self.reply(status=status, headers={"Location": to})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: ", ".join(self.headers.get_all(name)) for name in self.headers}
        seen = Seen(self.command, self.path, headers, body)
        self.server.seen.append(seen)
        status, headers, body = self.server.routes[urlsplit(self.path).path.split("/")[1]](seen)
        self.send_response_only(status, seen.query.get("reason"))
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_PROPFIND = answer


def as_json(value, status=200):
    return status, [("Content-Type", "application/json")], json.dumps(value).encode()


def echo(seen):
    return as_json({**vars(seen), "body": seen.body.decode(errors="replace")})


def reply(seen):
    query = seen.query
    time.sleep(float(query.get("delay", 0)))
    headers = [("Content-Type", query["type"])] if "type" in query else []
    headers += [(key[2:], value) for key, value in query.items() if key.startswith("h-")]
    body = bytes.fromhex(query.get("hex", "")) or query.get("body", "").encode()
    return int(query.get("status", 200)), headers, body


def pages(seen):
    page = int(seen.query.get("page", 0))
    if page < int(seen.query.get("total", 3)):
        return as_json([{"n": 2 * page}, {"n": 2 * page + 1}])
    return as_json([], int(seen.query.get("end", 200)))


def linked(seen):
    page = int(seen.query.get("page", 0))
    following = f"http://{seen.headers['Host']}/linked?page={page + 1}"
    return as_json({"page": page, "next": following if page < 2 else None, "at": seen.target})
