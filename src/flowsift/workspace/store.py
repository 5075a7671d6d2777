"""The label log's events in SQLite, which settles crashes and rival writers."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from flowsift.errors import InputError
from flowsift.learning.events import Event, Kind, Origin, Source

PATIENCE_SECONDS = 120  # how long to wait for another process to finish its write

_SCHEMA = """
BEGIN;
CREATE TABLE pool (fingerprint TEXT NOT NULL);
CREATE TABLE events (
    number INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    undo_group INTEGER NOT NULL,
    time REAL NOT NULL,
    source TEXT NOT NULL,
    weight REAL NOT NULL,
    probability REAL,
    writer TEXT NOT NULL,
    name TEXT NOT NULL,
    flows BLOB NOT NULL,
    classes BLOB NOT NULL,
    checksum INTEGER NOT NULL
);
CREATE TRIGGER never_changed BEFORE UPDATE ON events
    BEGIN SELECT RAISE(ABORT, 'the label log is append-only'); END;
CREATE TRIGGER never_removed BEFORE DELETE ON events
    BEGIN SELECT RAISE(ABORT, 'the label log is append-only'); END;
"""
_IDS = np.dtype("<i8")


class SqliteStore:
    """An `EventStore` in one file. It holds no connection open, so any thread may use it."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        self._path = path.resolve()
        with self._connected() as database:
            owners = database.execute("SELECT fingerprint FROM pool").fetchall()
        if owners != [(fingerprint,)]:
            raise InputError(
                f"{path} holds the labels of other flows. Restore this workspace's own copy."
            )

    @staticmethod
    def create(path: Path, fingerprint: str) -> None:
        """Start an empty log for the pool that has this fingerprint."""
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.executescript(_SCHEMA)
            database.execute("INSERT INTO pool VALUES (?)", [fingerprint])
            database.execute("COMMIT")

    def since(self, count: int) -> list[Event]:
        with self._connected() as database:
            query = "SELECT * FROM events WHERE number > ? ORDER BY number"
            rows = database.execute(query, [count]).fetchall()
        for expected, (number, *fields, checksum) in enumerate(rows, count + 1):
            if number != expected or checksum != _checksum(fields):
                raise self._damaged(f"event {expected} is not as it was written")
        return [_event(*row[1:-1]) for row in rows]

    @contextmanager
    def appending(self) -> Iterator[list[Event]]:
        events: list[Event] = []
        with self._connected() as database:
            # EXTRA also syncs the removal of the journal, so a commit survives a power cut.
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("BEGIN IMMEDIATE")
            yield events
            database.executemany(
                "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                ([*fields, _checksum(fields)] for fields in map(_fields, events)),
            )
            database.execute("COMMIT")

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        # Without mode=rw, SQLite would put an empty log in the place of a missing one.
        address = f"{self._path.as_uri()}?mode=rw"
        try:
            with closing(
                sqlite3.connect(address, PATIENCE_SECONDS, isolation_level=None, uri=True)
            ) as database:
                yield database
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith("SQLITE_BUSY"):
                remedy = "Close the other program that is using it"
            elif name.startswith(("SQLITE_READONLY", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANT")):
                remedy = "Check its folder's permissions and free space"
            else:
                raise self._damaged(str(error)) from error
            raise InputError(f"{self._path}: {error}. {remedy}, and try again.") from error

    def _damaged(self, detail: str) -> InputError:
        return InputError(
            f"{self._path}, the label log, is damaged ({detail}). Restore it from a copy, or run "
            "`flowsift init` on the same files and tell the new workspace your batch files."
        )


def _fields(event: Event) -> list[Any]:
    origin = event.origin
    return [
        event.kind.value,
        event.group,
        event.time,
        origin.source.value,
        float(origin.weight),
        None if origin.probability is None else float(origin.probability),
        origin.by,
        event.name,
        event.flows.astype(_IDS).tobytes(),
        event.classes.astype(_IDS).tobytes(),
    ]


def _event(*fields: Any) -> Event:
    kind, group, time, source, weight, probability, by, name, flows, classes = fields
    origin = Origin(Source(source), weight, probability, by)
    ids = np.frombuffer(flows, _IDS), np.frombuffer(classes, _IDS)
    return Event(Kind(kind), group, time, origin, *ids, name)


def _checksum(fields: list[Any]) -> int:
    # SQLite notices damage to its own structure, but not to the values that it holds.
    checksum = 0
    for field in fields:
        checksum = zlib.crc32(field if isinstance(field, bytes) else f"{field}|".encode(), checksum)
    return checksum
