-- Visited or hidden places that the pack has dropped, as it last described them.
CREATE TABLE closed (place_id TEXT PRIMARY KEY, name TEXT, category TEXT, lat REAL, lon REAL) STRICT;

-- Digests of the names and positions that earlier packs gave the owner's places; see pack/identity.py.
CREATE TABLE aliases (
    place_id TEXT NOT NULL,
    digest INTEGER NOT NULL,
    PRIMARY KEY (place_id, digest)
) STRICT, WITHOUT ROWID;

-- What recognises a forgotten place without naming it: such digests, and its key in the pack.
CREATE TABLE forgotten (
    mark INTEGER NOT NULL,  -- a random number that the rows of one place share
    digest INTEGER NOT NULL,
    PRIMARY KEY (mark, digest)
) STRICT, WITHOUT ROWID;

-- How many places a paired device got that have been forgotten since.
ALTER TABLE confidants ADD COLUMN forgotten INTEGER NOT NULL DEFAULT 0;

-- The catalogue's place that a private or sensitive source names, whether or not its visits count there.
ALTER TABLE sources ADD COLUMN named_place TEXT;

DROP INDEX witnesses;
-- A check-in made during a nameless stay says where the stay was.
CREATE INDEX check_ins_without_length ON check_ins (at) WHERE confirmed AND place_id NOT NULL AND minutes IS NULL;
