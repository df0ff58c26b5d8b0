"""A store's tables, as numbered SQL scripts in a folder: `2-places.sql` is part of the step to format 2.

A released script never changes. The caller runs all steps in one transaction, so a kill loses nothing.
"""

import sqlite3
from importlib.resources.abc import Traversable

_OWN_TABLES = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL) STRICT;
CREATE TABLE revisions (name TEXT PRIMARY KEY, revision INTEGER NOT NULL) STRICT;
"""


def latest_format(schema: Traversable) -> int:
    return _number(_scripts(schema)[-1])


def stored_format(db: sqlite3.Connection) -> int:
    """0 for a new file."""
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def migrate(db: sqlite3.Connection, schema: Traversable) -> None:
    """Bring the store to the latest format. Call it inside a transaction."""
    found = stored_format(db)
    if not (due := [script for script in _scripts(schema) if _number(script) > found]):
        return
    if found:
        _upgrade(db, due)
    else:
        _create(db, due)
    _count_revisions(db)
    db.execute(f"PRAGMA user_version={_number(due[-1])}")


def table_names(db: sqlite3.Connection) -> list[str]:
    names = db.execute("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE '%sqlite%'")
    return sorted(name for (name,) in names)


def _scripts(schema: Traversable) -> list[Traversable]:
    scripts = (file for file in schema.iterdir() if file.name.endswith(".sql"))
    return sorted(scripts, key=lambda script: (_number(script), script.name))


def _number(script: Traversable) -> int:
    return int(script.name.partition("-")[0])


def _create(db: sqlite3.Connection, scripts: list[Traversable]) -> None:
    statement, text = "", "\n".join([_OWN_TABLES, *(script.read_text("utf-8") for script in scripts)])
    for line in text.splitlines(keepends=True):  # sqlite3's executescript would end the transaction
        if sqlite3.complete_statement(statement := statement + line):
            db.execute(statement)
            statement = ""


def _upgrade(db: sqlite3.Connection, scripts: list[Traversable]) -> None:
    from sqlite_utils import Database, Migrations  # 50 ms, which no other start should pay

    def register(script: Traversable) -> None:
        name, sql = script.name.removesuffix(".sql"), script.read_text("utf-8")
        migrations(name=name)(lambda database: database.executescript(sql))

    migrations = Migrations("deckg")
    for script in scripts:
        register(script)
    migrations.apply(Database(db, recursive_triggers=False, execute_plugins=False))


def _count_revisions(db: sqlite3.Connection) -> None:
    for table in set(table_names(db)) - {"revisions"}:
        db.execute("INSERT OR IGNORE INTO revisions (name, revision) VALUES (?, 0)", [table])
        for change in ("INSERT", "UPDATE", "DELETE"):
            # Random, not counted: a number seen inside a transaction that is rolled back never returns.
            db.execute(
                f"CREATE TRIGGER IF NOT EXISTS {table}_{change} AFTER {change} ON {table} BEGIN "
                f"UPDATE revisions SET revision = random() WHERE name = '{table}'; END"
            )
