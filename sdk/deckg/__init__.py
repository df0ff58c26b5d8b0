"""The DecKG device SDK: `Device`, and the types that it takes and returns.

`__init__.pyi` lists them. Each is imported when it is first used, so that a command starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
