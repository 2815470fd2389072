import socket

import pytest

from tests.http.mock import Mock


@pytest.fixture
def server():
    with Mock() as mock:
        yield mock


@pytest.fixture
def other():
    """A second origin, on an address of its own."""
    with Mock("127.0.0.2") as mock:
        yield mock


@pytest.fixture
def names(monkeypatch):
    """Stands in for DNS: maps names to lists of addresses. No other name resolves."""
    table = {}

    def look_up(host, port, *_, **__):
        if host not in table:
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (ip, port)) for ip in table[host]]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return table
