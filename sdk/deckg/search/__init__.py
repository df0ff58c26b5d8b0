"""From a request in words to the places that fit it."""
