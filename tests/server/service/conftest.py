from harness.networking import fleet

__all__ = ["fleet"]
