"""The DecKG device SDK: `Device`, and the types that it takes and returns.

`__init__.pyi` lists them. Each is imported when it is first used, so that a command starts quickly.
"""

from importlib import resources

import lazy_loader

with resources.as_file(resources.files(__name__) / "__init__.pyi") as _stub:  # the package may be zipped
    __getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, str(_stub))
