-- Owned by ledger.py.

CREATE TABLE runs (
    plan TEXT PRIMARY KEY,  -- its fingerprint
    epsilon REAL NOT NULL,  -- 0 with exact totals, which no ε covers
    closed INTEGER NOT NULL DEFAULT 0  -- by a restore, after which it may have gone on without this ledger
) STRICT;

-- The one masked input that each round may get.
CREATE TABLE inputs (
    plan TEXT NOT NULL REFERENCES runs,
    round INTEGER NOT NULL,
    digest BLOB NOT NULL,
    PRIMARY KEY (plan, round)
) STRICT;
