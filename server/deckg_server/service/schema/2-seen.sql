-- The day on which each device last asked for news.
CREATE TABLE seen (name TEXT PRIMARY KEY, day TEXT NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO seen (name, day) SELECT name, CURRENT_DATE FROM devices;
