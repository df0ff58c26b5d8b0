-- The owner's word on a place. A row that says nothing is deleted.
CREATE TABLE opinions (
    place_id TEXT PRIMARY KEY,
    liked INTEGER,  -- 1, or 0 for a dislike
    saved_at REAL,  -- seconds since 1970, UTC
    note TEXT
) STRICT;

-- Places that the owner has added, because the catalogue lacks them. No pack ever stands in for one.
CREATE TABLE added_places (
    place_id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    category TEXT,
    lat REAL NOT NULL,
    lon REAL NOT NULL
) STRICT;

-- What the other app calls the kind of place, and the stars (1 to 5) that the owner gave it there.
-- A rating of 0 has been overruled on this device.
ALTER TABLE sources ADD COLUMN category TEXT NOT NULL DEFAULT '';
ALTER TABLE sources ADD COLUMN rating REAL;
CREATE INDEX sources_rated ON sources (place_id) WHERE rating NOT NULL;
