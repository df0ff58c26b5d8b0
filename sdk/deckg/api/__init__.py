"""`Device` over HTTP: the owner's app, and `/api/v1`. See docs/owner/api.md."""

from importlib import resources

import lazy_loader

with resources.as_file(resources.files(__name__) / "__init__.pyi") as _stub:  # the package may be zipped
    __getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, str(_stub))
