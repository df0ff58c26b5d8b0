import os
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress

import pytest

from deckg.errors import StoreError
from deckg.store import Store


@pytest.fixture
def opened(tmp_path):
    (tmp_path / "1-notes.sql").write_text("CREATE TABLE notes (text TEXT) STRICT;")
    return lambda: closing(Store(tmp_path / "store.db", tmp_path))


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


@pytest.mark.timeout(30)
def test_a_thread_that_waits_to_write_keeps_no_other_from_reading(opened):
    def write():
        with store.transaction():
            store.set("written", 1)

    with opened() as store, ThreadPoolExecutor() as pool:
        with closing(sqlite3.connect(store.path)) as importer:
            importer.execute("BEGIN IMMEDIATE")
            writing = pool.submit(write)
            assert not wait([writing], 0.1).done
            assert store.get("written", int) is None
        writing.result()
        assert store.get("written", int) == 1


def test_revisions_show_another_connections_changes_by_table(opened):
    with opened() as reader, opened() as writer:
        before = reader.revisions()
        writer.query("INSERT INTO notes VALUES ('a')")
        after = reader.revisions()
    assert [table for table in before if before[table] != after[table]] == ["notes"]


def test_a_later_format_is_refused_and_left_alone(opened, tmp_path):
    (later := tmp_path / "2-more.sql").write_text("CREATE TABLE more (text TEXT) STRICT;")
    with opened() as store:
        store.set("kept", 1)
    later.unlink()
    with pytest.raises(StoreError, match=r"format 2.*upgrade"):
        opened()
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


def test_an_earlier_format_is_migrated_in_order_and_its_new_tables_have_revisions(opened, tmp_path):
    with opened() as store:
        store.query("INSERT INTO notes VALUES ('kept')")
    (tmp_path / "2-copy.sql").write_text(
        "CREATE TABLE copies (text TEXT); INSERT INTO copies SELECT * FROM notes;"
    )
    (tmp_path / "10-shout.sql").write_text("UPDATE copies SET text = upper(text);")
    with opened() as store:
        before = store.revisions()["copies"]
        assert store.query("DELETE FROM copies RETURNING text") == [("KEPT",)]
        assert store.revisions()["copies"] != before
        assert store.query("PRAGMA user_version") == [(10,)]


def opening(folder, then=""):
    code = (
        "import sys, pathlib, deckg.store; folder = pathlib.Path(sys.argv[1]);"
        f" deckg.store.Store(folder / 'store.db', folder); {then}"
    )
    return subprocess.Popen([sys.executable, "-c", code, folder])


def test_a_kill_during_a_migration_loses_nothing(opened, tmp_path):
    with opened() as store:
        store.query("INSERT INTO notes VALUES ('kept')")
    (tmp_path / "2-move.sql").write_text("CREATE TABLE moved AS SELECT * FROM notes; DROP TABLE notes;")
    (endless := tmp_path / "3-endless.sql").write_text(
        "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) INSERT INTO moved SELECT i FROM n;"
    )
    process, log = opening(tmp_path), tmp_path / "store.db-wal"
    while not (log.exists() and log.stat().st_size > 1 << 20):
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    with closing(sqlite3.connect(tmp_path / "store.db")) as connection:
        assert connection.execute("SELECT * FROM notes").fetchall() == [("kept",)]
    endless.unlink()
    with opened() as store:
        assert store.query("SELECT * FROM moved") == [("kept",)]


def test_sqlite_utils_is_imported_only_when_a_migration_is_due(opened, tmp_path):
    def is_imported():
        return opening(tmp_path, "sys.exit(7 * ('sqlite_utils' in sys.modules))").wait() == 7

    assert not is_imported()
    (tmp_path / "2-more.sql").write_text("CREATE TABLE more (text TEXT) STRICT;")
    assert [is_imported(), is_imported()] == [True, False]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_keeps_its_commits_when_its_parent_closes(opened):
    parent_closed, tell_child = os.pipe()
    with opened() as store:
        store.set("parent", 1)
        if not (child := os.fork()):
            try:
                store.set("before", 2)
                os.read(parent_closed, 1)
                store.set("after", 3)
            finally:
                os._exit(0)
    os.write(tell_child, b".")
    os.waitpid(child, 0)
    with opened() as store:
        assert [store.get(name, int) for name in ("parent", "before", "after")] == [1, 2, 3]


def test_a_store_that_is_dropped_leaves_no_connection_for_a_child_to_inherit(opened, tmp_path):
    opened().thing.set("written", 1)
    assert not (tmp_path / "store.db-wal").exists()
