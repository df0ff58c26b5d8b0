"""The DecKG device SDK."""
