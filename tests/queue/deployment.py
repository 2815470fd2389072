"""Servers and workers on one PostgreSQL database. The crash benchmark uses them too."""

import psycopg

from tests.server.hosts import Host
from tests.services import Service, eventually


class Worker(Service):
    def __init__(self, db, *arguments, ready="working", env=None):
        arguments = ("--db", db, "--allow-host", "127.0.0.1", *arguments)
        super().__init__("worker", *arguments, ready=ready, env=env)


class QueueingHost(Host):
    def __init__(self, folder, db, *arguments, **options):
        super().__init__(
            folder, folder.parent / "home", "--queue", "--db", db, *arguments, **options
        )


def query(db, statement, *values):
    with psycopg.connect(db) as connection:
        cursor = connection.execute(statement, values)
        return cursor.fetchall() if cursor.description else None


def fetching(flow, mock, *fields):
    """Adds a call to the mock for each of these fields of the request's body, which names it."""
    for name in fields:
        url = f"={mock.url}/{{{{ $('Trigger').item.json.body.{name} }}}}"
        flow.add(name, "httpRequest", 4.2, url=url)
    return flow


def newest(db, workflow_id, status):
    """The id of the workflow's newest execution, once it has this status."""
    statement = "SELECT id, status FROM executions WHERE workflow_id = %s ORDER BY created_at DESC"

    def found():
        rows = query(db, statement, workflow_id)
        return rows and rows[0][1] == status and rows[0][0]

    return eventually(found)
