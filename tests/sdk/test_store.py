import sqlite3
from contextlib import closing, suppress

import pytest

from deckg.errors import StoreError
from deckg.store import Store


@pytest.fixture
def opened(tmp_path):
    (tmp_path / "notes.sql").write_text("CREATE TABLE notes (text TEXT) STRICT;")
    return lambda version=1: closing(Store(tmp_path / "store.db", tmp_path, version))


def test_commits_are_synced_and_private(opened):
    with opened() as store:
        assert store.query("PRAGMA synchronous") == [(2,)]  # FULL
        assert store.query("PRAGMA journal_mode") == [("wal",)]
        assert store.path.stat().st_mode & 0o077 == 0


def test_a_failed_transaction_leaves_nothing_and_runs_no_hook(opened):
    ran = []
    with opened() as store:
        with pytest.raises(KeyError), store.transaction() as db:
            db.execute("INSERT INTO notes VALUES ('a')")
            store.set("nested", 1)
            store.after_commit(lambda: ran.append("failed"))
            raise KeyError
        with store.transaction():
            store.after_commit(lambda: ran.append("kept"))
        assert (store.query("SELECT * FROM notes"), store.get("nested", int), ran) == ([], None, ["kept"])


def test_a_failed_inner_transaction_leaves_the_outer_one_whole(opened):
    with opened() as store:
        with store.transaction() as db:
            db.execute("INSERT INTO notes VALUES ('outer')")
            with pytest.raises(KeyError), store.transaction():
                db.execute("INSERT INTO notes VALUES ('inner')")
                raise KeyError
        assert store.query("SELECT * FROM notes") == [("outer",)]


@pytest.mark.timeout(30)  # half of what a store would wait
def test_a_large_transaction_does_not_wait_for_a_reader(opened):
    with opened() as store, closing(sqlite3.connect(store.path)) as reader:
        reader.executescript("BEGIN; SELECT * FROM notes;")
        with store.in_bulk():
            store.set("written", 1)
        assert store.query("PRAGMA busy_timeout") == [(60_000,)]


def test_revisions_show_another_connections_changes_by_table(opened):
    with opened() as reader, opened() as writer:
        before = reader.revisions()
        writer.query("INSERT INTO notes VALUES ('a')")
        after = reader.revisions()
    assert [table for table in before if before[table] != after[table]] == ["notes"]


def test_a_later_format_is_refused_and_left_alone(opened, tmp_path):
    with opened(2) as store:
        store.set("kept", 1)
    with pytest.raises(StoreError, match=r"format 2.*upgrade"):
        opened(1)
    with closing(sqlite3.connect(tmp_path / "store.db")) as connection:
        assert connection.execute("SELECT name FROM settings").fetchall() == [("kept",)]


def test_another_kind_of_file_is_refused(opened, tmp_path):
    (tmp_path / "store.db").write_text("not a database" * 100)
    with pytest.raises(StoreError, match="not a database"):
        opened()


def test_a_transaction_that_sqlite_has_rolled_back_does_not_pass_for_committed(opened):
    with opened() as store:
        with pytest.raises(StoreError, match="cannot commit"), store.transaction():
            store.set("first", 1)
            with suppress(StoreError):  # as a full disk can, this undoes the whole transaction
                store.query("INSERT OR ROLLBACK INTO revisions VALUES ('notes', 0)")
        assert store.get("first", int) is None
