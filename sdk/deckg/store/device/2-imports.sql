-- The source has no position, and the clock of its visits is not the city's, so a namesake here is not it.
ALTER TABLE sources ADD COLUMN abroad INTEGER NOT NULL DEFAULT 0;

-- For finding another app's record of the same visit.
CREATE INDEX check_ins_imported ON check_ins (at) WHERE source NOT NULL;
