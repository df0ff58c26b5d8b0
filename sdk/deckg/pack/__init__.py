"""The pack: a city's catalogue and embeddings, signed by its operator."""
