"""A device as a member of its city: what it keeps about that, and its calls to the server."""

import lazy_loader

# `Device` loads them on first use.
__getattr__, _, _ = lazy_loader.attach(__name__, ["client", "membership", "online_process", "presence"])
