-- An ended pairing stays, so that the peer can be told.
CREATE TABLE pairings (
    peer TEXT PRIMARY KEY,  -- the device's name
    id BLOB NOT NULL,       -- what both sides call this pairing
    ended INTEGER NOT NULL
) STRICT;
