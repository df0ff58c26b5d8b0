"""A device on the network: its server, its neighbours and its pairings."""
