-- The counts of each are in tally_counts.
CREATE TABLE tallies (id BLOB PRIMARY KEY, listing BLOB NOT NULL, seal BLOB NOT NULL) STRICT;

-- This device's place in a circle that is forming or summing: at most one of each kind.
CREATE TABLE seats (
    kind TEXT PRIMARY KEY,  -- lan or server
    pack_version INTEGER NOT NULL,
    body BLOB NOT NULL
) STRICT;

-- The keys of the places that a seat's round sums over. A round can outlast its pack.
CREATE TABLE seat_places (pack_version INTEGER PRIMARY KEY, keys BLOB NOT NULL) STRICT;
