-- What the owner has undone with `unrate` or `unsave`, so that no import brings it back.
CREATE TABLE taken_back (
    place_id TEXT NOT NULL,
    what TEXT NOT NULL,  -- rating or save
    PRIMARY KEY (place_id, what)
) STRICT, WITHOUT ROWID;

-- Earlier releases marked this with a rating of 0.
INSERT OR IGNORE INTO taken_back (place_id, what)
SELECT place_id, 'rating' FROM sources WHERE rating = 0 AND place_id NOT NULL;
UPDATE sources SET rating = NULL WHERE rating = 0;
