"""Reading files as people save them. The device's importer and the server's catalogue share this."""
