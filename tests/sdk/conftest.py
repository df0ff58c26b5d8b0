from tests.networking import fleet

__all__ = ["fleet"]
