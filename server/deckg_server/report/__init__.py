"""Compare the methods on one city, and write the result as one page."""
