-- What a paired device had learned mixed its partners' gradients into its own taste. It refines again.
DELETE FROM learned WHERE EXISTS (SELECT 1 FROM gradients);
