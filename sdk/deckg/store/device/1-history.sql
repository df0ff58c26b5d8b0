-- A place as another app, or a bare position, knows it. Matching and review decide once for all its visits.
CREATE TABLE sources (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    label TEXT NOT NULL,                  -- "id:" and the other app's id, "name:" and the folded name, or ""
    foreign_id TEXT NOT NULL,
    name TEXT NOT NULL,
    lat REAL,                             -- the mean of `fixes` different positions
    lon REAL,
    fixes INTEGER NOT NULL,
    private INTEGER NOT NULL DEFAULT 0,   -- the other app calls it a home or workplace
    sensitive INTEGER NOT NULL DEFAULT 0, -- by the other app's category
    overnight INTEGER NOT NULL DEFAULT 0,
    verdict TEXT NOT NULL DEFAULT 'elsewhere',
    place_id TEXT,
    candidates TEXT NOT NULL DEFAULT '[]' -- place ids as JSON, the likeliest first
) STRICT;
CREATE INDEX sources_by_label ON sources (label, lat);

CREATE TABLE check_ins (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    place_id TEXT,                        -- NULL for a visit known by position only
    lat REAL,
    lon REAL,
    at REAL,                              -- seconds since 1970, UTC; NULL if the source gave no time
    utc_offset INTEGER NOT NULL,          -- seconds east of UTC, where and when the visit was made
    confirmed INTEGER NOT NULL DEFAULT 1, -- 0: matched by position alone, so it influences nothing that is sent
    minutes REAL,
    source INTEGER REFERENCES sources ON DELETE CASCADE,
    fingerprint INTEGER UNIQUE            -- of an imported visit, so that importing it again adds nothing
) STRICT;
CREATE INDEX check_ins_by_place ON check_ins (place_id, at);
CREATE INDEX check_ins_by_source ON check_ins (source, at);
-- A check-in made during a nameless stay says where the stay was.
CREATE INDEX witnesses ON check_ins (at) WHERE confirmed AND place_id NOT NULL AND minutes IS NULL;

-- However its last visit is deleted, nothing may remain to say that the owner was there.
CREATE TRIGGER forget_source AFTER DELETE ON check_ins WHEN old.source IS NOT NULL BEGIN
    DELETE FROM sources WHERE id = old.source AND NOT EXISTS (SELECT 1 FROM check_ins WHERE source = old.source);
END;

-- Two apps may have recorded one visit. It counts once, as the surer record, and both are kept.
CREATE VIEW visits AS SELECT * FROM check_ins AS this WHERE source IS NULL OR NOT EXISTS (
    SELECT 1 FROM check_ins AS other
    WHERE other.place_id = this.place_id
        AND other.at BETWEEN this.at - 600 AND this.at + max(600, 60 * ifnull(this.minutes, 0))
        AND other.source IS NOT this.source
        AND (NOT other.confirmed, other.minutes IS NOT NULL, other.source IS NOT NULL, other.id)
          < (NOT this.confirmed, this.minutes IS NOT NULL, 1, this.id)
);
