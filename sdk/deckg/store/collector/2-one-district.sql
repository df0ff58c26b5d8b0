-- Whether the round's noise is that of a fleet with one district. Devices sign up for one or the other.
ALTER TABLE rounds ADD COLUMN one_district INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sign_ups ADD COLUMN one_district INTEGER NOT NULL DEFAULT 0;
