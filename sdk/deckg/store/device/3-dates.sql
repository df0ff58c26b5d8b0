-- The file gave a day and no time of day. `at` is then the midnight at which that day began.
ALTER TABLE check_ins ADD COLUMN date_alone INTEGER NOT NULL DEFAULT 0;

-- Earlier releases took every imported visit at midnight for such a date.
UPDATE check_ins SET date_alone = 1
WHERE fingerprint NOT NULL AND at = CAST(at AS INTEGER) AND (at + utc_offset) % 86400 = 0;
