"""TLS, listening, calling and mDNS. The server uses it too."""

import lazy_loader

__getattr__, _, _ = lazy_loader.attach(
    __name__, ["background", "networks"]
)  # `Device` loads them on first use
