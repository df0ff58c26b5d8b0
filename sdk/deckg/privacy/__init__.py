"""What may leave a device, the noise that it carries, and the ledger that accounts for it."""
