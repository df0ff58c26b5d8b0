-- This device's part in a circle that is forming or summing: at most one of each kind, lan or server.
CREATE TABLE participations (kind TEXT PRIMARY KEY, pack_version INTEGER NOT NULL, body BLOB NOT NULL) STRICT;
INSERT INTO participations (kind, pack_version, body) SELECT kind, pack_version, body FROM seats;

-- The keys of the places that a round sums over. A round can outlast its pack.
CREATE TABLE places (pack_version INTEGER PRIMARY KEY, keys BLOB NOT NULL) STRICT;
INSERT INTO places (pack_version, keys) SELECT pack_version, keys FROM seat_places;

DROP TABLE seats;
DROP TABLE seat_places;
DELETE FROM revisions WHERE name IN ('seats', 'seat_places');
