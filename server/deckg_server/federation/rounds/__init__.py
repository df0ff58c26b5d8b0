"""The member's and the coordinator's sides of a run, whatever carries their messages."""
