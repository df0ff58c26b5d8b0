from .routes import application

__all__ = ["application"]
