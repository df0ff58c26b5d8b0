"""What the owner sees of a device: its status, the privacy report and the export."""

import lazy_loader

# `Device` loads them on first use.
__getattr__, _, _ = lazy_loader.attach(__name__, ["export", "report", "status"])
