CREATE TABLE check_ins (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    place_id TEXT,                        -- NULL for a visit known by position only
    lat REAL,
    lon REAL,
    at REAL,                              -- seconds since 1970, UTC; NULL if the source gave no time
    utc_offset INTEGER NOT NULL,          -- seconds east of UTC, where and when the visit was made
    confirmed INTEGER NOT NULL DEFAULT 1  -- 0: matched by position alone, so it influences nothing that is sent
) STRICT;
CREATE INDEX check_ins_by_place ON check_ins (place_id);
