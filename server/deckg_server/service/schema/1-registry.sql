CREATE TABLE invites (
    fingerprint TEXT PRIMARY KEY,  -- of the token, so that a copy of this file lets nobody join
    uses INTEGER NOT NULL,         -- that are left
    expires REAL NOT NULL
) STRICT;

-- No address is kept, and no time finer than a day.
CREATE TABLE devices (
    number INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    key BLOB NOT NULL UNIQUE,
    joined TEXT NOT NULL DEFAULT CURRENT_DATE
) STRICT;

CREATE TABLE revoked (name TEXT PRIMARY KEY) STRICT;

CREATE TABLE syncs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    device INTEGER NOT NULL REFERENCES devices,
    tag BLOB NOT NULL,
    day TEXT NOT NULL DEFAULT CURRENT_DATE,
    request BLOB NOT NULL,  -- decoys and a vote
    UNIQUE (device, tag)
) STRICT;
