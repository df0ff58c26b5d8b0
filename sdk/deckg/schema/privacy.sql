CREATE TABLE hidden (place_id TEXT PRIMARY KEY) STRICT;

-- Every message that was derived from the history.
CREATE TABLE ledger (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,       -- sync or tally
    tag BLOB NOT NULL,        -- which sync or round: the same tag gets the same message
    recipient TEXT NOT NULL,
    epsilon REAL NOT NULL,    -- what each place that fed it paid
    at REAL NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (kind, tag)
) STRICT;

-- A place feeds one message of each kind, ever.
CREATE TABLE spent (
    place_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    message INTEGER NOT NULL REFERENCES ledger,
    included INTEGER NOT NULL,  -- 0 if the coin of a lowered budget left it out
    PRIMARY KEY (place_id, kind)
) STRICT;
