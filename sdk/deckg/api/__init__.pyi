from .routes import application
from .serving import serve
from .site import Site

__all__ = ["Site", "application", "serve"]
