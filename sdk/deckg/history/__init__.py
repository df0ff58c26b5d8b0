"""The owner's visits: importing, naming, forgetting, and carrying them over to a new pack."""

import lazy_loader

__getattr__, _, _ = lazy_loader.attach(__name__, ["importer", "tracking"])  # `Device` loads them on first use
