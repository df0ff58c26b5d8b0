"""Commands for the server and for other devices."""
