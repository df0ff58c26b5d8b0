-- This revision stands still while check-ins are only added, so that a reader can fetch just the new ones.
INSERT INTO revisions (name, revision) VALUES ('revised_check_ins', 0);
CREATE TRIGGER check_in_changed AFTER UPDATE ON check_ins BEGIN
    UPDATE revisions SET revision = random() WHERE name = 'revised_check_ins';
END;
CREATE TRIGGER check_in_deleted AFTER DELETE ON check_ins BEGIN
    UPDATE revisions SET revision = random() WHERE name = 'revised_check_ins';
END;
