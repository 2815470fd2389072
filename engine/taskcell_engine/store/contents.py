"""Reads all that is stored of an execution. In one statement, pruning cannot come between."""

from sqlalchemy import Connection, Text, bindparam, cast, literal, null, select, union_all

from taskcell_engine.compression import decompress
from taskcell_engine.store.records import Contents, Summary, Version
from taskcell_engine.store.schema import called_workflows, files, journal, workflows

_ID = bindparam("id", type_=Text)
_DIGESTS = union_all(
    select(bindparam("version", type_=Text)),
    select(called_workflows.c.version).where(called_workflows.c.execution_id == _ID),
)
# Each row has a kind, a key, a workflow's id and content.
_PARTS = union_all(
    select(
        literal("version"), workflows.c.version, workflows.c.workflow_id, workflows.c.source
    ).where(workflows.c.version.in_(_DIGESTS)),
    select(literal("file"), files.c.key, null(), files.c.content).where(
        files.c.execution_id == _ID
    ),
    select(literal("entry"), cast(journal.c.position, Text), null(), journal.c.entry).where(
        journal.c.execution_id == _ID, journal.c.position < bindparam("entries")
    ),
)


def read_contents(connection: Connection, summary: Summary) -> Contents | None:
    values = {"id": summary.id, "version": summary.workflow_version, "entries": summary.entries}
    contents, entries = Contents(summary, [], {}, []), {}
    for kind, key, workflow_id, content in connection.execute(_PARTS, values):
        if kind == "version":
            contents.versions.append(Version(key, workflow_id, content))
        elif kind == "file":
            contents.files[key] = content
        else:
            entries[int(key)] = decompress(content)
    contents.entries.extend(entries[position] for position in range(len(entries)))
    return contents if entries else None
