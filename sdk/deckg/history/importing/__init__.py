"""Bringing a history in from other apps: reading visits, and matching them to the catalogue's places."""
