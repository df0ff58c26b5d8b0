"""The owner's visits: importing, naming, forgetting, and carrying them over to a new pack."""

import lazy_loader

# `Device` loads these on first use.
__getattr__, _, _ = lazy_loader.attach(__name__, ["importer", "placing", "tracking"])
