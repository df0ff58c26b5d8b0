CREATE TABLE hidden (place_id TEXT PRIMARY KEY) STRICT;

-- Every message that was derived from the history, outside pairing.
CREATE TABLE ledger (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,  -- sync or tally
    tag BLOB NOT NULL,   -- which sync or round: the same tag gets the same message
    recipient TEXT,      -- NULL for a message that another copy of this device sent
    at REAL NOT NULL,
    body BLOB,           -- NULL once it cannot be needed again
    UNIQUE (kind, tag)
) STRICT;

-- A place feeds one message of each kind, ever.
CREATE TABLE spent (
    place_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    epsilon REAL NOT NULL,
    message INTEGER REFERENCES ledger,  -- NULL if written off, because another copy may have sent it
    included INTEGER NOT NULL,          -- 0 if the coin of a lowered budget left it out
    PRIMARY KEY (place_id, kind)
) STRICT, WITHOUT ROWID;

-- Who was given gradients, which no ε covers, and which places those named.
CREATE TABLE confidants (
    peer TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    gradients INTEGER NOT NULL,
    first_at REAL NOT NULL,
    last_at REAL NOT NULL
) STRICT;
CREATE TABLE confided (
    peer TEXT NOT NULL REFERENCES confidants,
    place_id TEXT NOT NULL,
    PRIMARY KEY (place_id, peer)
) STRICT, WITHOUT ROWID;
