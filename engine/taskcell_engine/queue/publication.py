"""A server's folder and address, copied through the database to workers, which have neither."""

import asyncio
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from taskcell_engine.errors import WorkflowError
from taskcell_engine.library import Entry, find_among
from taskcell_engine.loader import parse_workflow
from taskcell_engine.queue.link import Link
from taskcell_engine.workflow import Workflow


class _File(NamedTuple):
    """A row of `queue_workflows`. `stamp` is a digest of the rest."""

    stamp: int
    name: bytes
    problem: bytes | None
    source: bytes | None

    @staticmethod
    def of(path: Path, entry: Entry) -> "_File":
        name = os.fsencode(path.name)
        problem = entry.problem.encode(errors="replace") if entry.problem else None
        source = entry.workflow.source if entry.workflow else None
        digest = hashlib.sha256(repr((name, problem)).encode() + (source or b"")).digest()
        return _File(int.from_bytes(digest[:8], signed=True), name, problem, source)

    def entry(self) -> Entry:
        try:
            workflow = parse_workflow(self.source) if self.source else None
        except WorkflowError as error:
            # The server may be of a later version.
            return Entry((self.stamp,), None, str(error))
        return Entry((self.stamp,), workflow, self.problem.decode() if self.problem else None)


async def publish(link: Link, entries: Mapping[Path, Entry], public_url: str) -> None:
    """Replace what any server has published. Only files that differ are written."""
    files = await asyncio.to_thread(lambda: [_File.of(*each) for each in entries.items()])
    async with link.transaction() as connection:
        # First, as its lock makes servers take turns.
        await connection.execute(
            "UPDATE queue_publication SET revision = revision + 1, public_url = %s", [public_url]
        )
        await connection.execute(
            "DELETE FROM queue_workflows WHERE stamp <> ALL(%s)", [[file.stamp for file in files]]
        )
        kept = {
            row[0] async for row in await connection.execute("SELECT stamp FROM queue_workflows")
        }
        await connection.cursor().executemany(
            "INSERT INTO queue_workflows VALUES (%s, %s, %s, %s)",
            [file for file in files if file.stamp not in kept],
        )


class Publication:
    """What was last published, as of the last `catch_up`."""

    def __init__(self) -> None:
        self.public_url: str | None = None
        self.entries: dict[Path, Entry] = {}
        self._revision = 0
        self._turn = asyncio.Lock()

    def find(self, workflow_id: str) -> Workflow | None:
        return find_among(self.entries, workflow_id)

    async def catch_up(self, link: Link) -> None:
        [(revision, url)] = await link.run("SELECT revision, public_url FROM queue_publication")
        async with self._turn:
            if revision != self._revision:
                self.entries = await self._read(link)
                self._revision, self.public_url = revision, url

    async def _read(self, link: Link) -> dict[Path, Entry]:
        known = {entry.stamp[0]: entry for entry in self.entries.values()}
        rows = await link.run(
            "SELECT stamp, name, problem, CASE WHEN stamp <> ALL(%s) THEN source END"
            " FROM queue_workflows ORDER BY name",
            list(known),
        )
        return await asyncio.to_thread(
            lambda: {
                Path(os.fsdecode(file.name)): known.get(file.stamp) or file.entry()
                for file in map(_File._make, rows)
            }
        )
