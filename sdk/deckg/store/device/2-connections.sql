-- The phones and programs that `deckg serve` answers.
CREATE TABLE connections (
    name TEXT PRIMARY KEY,
    tracker INTEGER NOT NULL,  -- it may only add positions
    waiting INTEGER NOT NULL,  -- its secret is still the code of a link, and not yet a token
    made REAL NOT NULL,
    digest BLOB NOT NULL UNIQUE  -- SHA-256 of the secret
) STRICT;

-- The latest writes over HTTP, so that a repeated one counts once.
CREATE TABLE receipts (
    id INTEGER PRIMARY KEY,
    key BLOB UNIQUE,  -- a digest of the caller's Idempotency-Key, if it gave one
    at REAL NOT NULL,
    request BLOB,  -- a digest. It and the reply are erased whenever any of the history is
    reply BLOB
) STRICT;
