"""The operator's side of DecKG."""
