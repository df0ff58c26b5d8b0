-- The day on which each device last asked for news, and the version of its pack if it has said so.
CREATE TABLE seen (name TEXT PRIMARY KEY, day TEXT NOT NULL, pack INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO seen (name, day) SELECT name, CURRENT_DATE FROM devices;
