import threading
from collections import Counter, defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.postgres import postgres, postgres_url
from tests.services import eventually

__all__ = ["postgres", "postgres_url"]


class Mock(ThreadingHTTPServer):
    """Answers `/NAME` with how often it has been asked. `/held-NAME` first waits for `release`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.gates, self.broken = Counter(), defaultdict(threading.Event), set()
        self.lock = threading.Lock()

    def wait_for(self, name, count=1):
        eventually(lambda: self.calls[name] >= count)

    def release(self, name):
        with self.lock:
            self.gates[name].set()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        mock, name = self.server, self.path[1:]
        with mock.lock:
            mock.calls[name] += 1
            count, gate = mock.calls[name], mock.gates[name]
        if name.startswith("held-"):
            gate.wait(60)
        head = b"HTTP/1.0 %d -\r\nContent-Type: application/json\r\n\r\n"
        with suppress(ConnectionError):
            self.wfile.write(head % (500 if name in mock.broken else 200) + b'{"call": %d}' % count)


@pytest.fixture(scope="module")
def mock():
    with Mock() as mock:
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()
