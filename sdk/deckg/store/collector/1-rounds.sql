CREATE TABLE rounds (
    id INTEGER PRIMARY KEY,
    pack_version INTEGER NOT NULL,
    size INTEGER NOT NULL,
    step INTEGER NOT NULL,
    opened REAL NOT NULL,       -- when the step began
    answered INTEGER NOT NULL,
    missing INTEGER NOT NULL
) STRICT;

-- The private sum's state, and the roster's certificates.
CREATE TABLE records (
    round INTEGER NOT NULL REFERENCES rounds ON DELETE CASCADE,
    name TEXT NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (round, name)
) STRICT;

CREATE TABLE sign_ups (
    name TEXT PRIMARY KEY,
    key BLOB NOT NULL,
    certificate BLOB NOT NULL,
    advert BLOB NOT NULL,
    pack_version INTEGER NOT NULL,
    minimum INTEGER NOT NULL,
    joined REAL NOT NULL,
    seen REAL NOT NULL,  -- written once a day at most
    round INTEGER REFERENCES rounds ON DELETE CASCADE  -- NULL until a circle forms
) STRICT;
CREATE INDEX sign_ups_by_round ON sign_ups (round, pack_version);

-- The keys of the places that are summed over. A round can outlast its pack.
CREATE TABLE places (pack_version INTEGER PRIMARY KEY, keys BLOB NOT NULL) STRICT;
