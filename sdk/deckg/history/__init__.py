"""The owner's check-ins."""
