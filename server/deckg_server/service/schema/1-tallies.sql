-- As on a device: see deckg.store.tallies.
CREATE TABLE tallies (id BLOB PRIMARY KEY, listing BLOB NOT NULL, seal BLOB NOT NULL) STRICT;
CREATE TABLE tally_counts (id BLOB PRIMARY KEY, body BLOB NOT NULL) STRICT;

-- Whose inputs are in the tallies that the server collected, so that each device gets its own circle's.
CREATE TABLE tallied (
    key BLOB NOT NULL,
    tally BLOB NOT NULL REFERENCES tallies ON DELETE CASCADE,
    PRIMARY KEY (key, tally)
) STRICT;
CREATE INDEX tallied_by_tally ON tallied (tally);
