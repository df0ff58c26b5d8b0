-- Trackers' fixes, while a late batch may still change the stays that they show. See history/tracking.py.
CREATE TABLE fixes (
    step INTEGER PRIMARY KEY, -- the period of `at`; each keeps its earliest fix
    at REAL NOT NULL,         -- seconds since 1970, UTC
    lat REAL,                 -- NULL once it can be part of no stay; its time still parts the stays around it
    lon REAL,
    accuracy REAL,            -- metres
    received REAL NOT NULL,
    check_in INTEGER          -- the stay that it is part of
) STRICT;
CREATE INDEX fixes_by_check_in ON fixes (check_in) WHERE check_in NOT NULL;

-- However a stay is deleted, its fixes may neither show it nor bring it back.
CREATE TRIGGER forget_fixes AFTER DELETE ON check_ins WHEN old.minutes IS NOT NULL BEGIN
    UPDATE fixes SET lat = NULL, lon = NULL, accuracy = NULL, check_in = NULL WHERE check_in = old.id;
END;
