"""The pack: a city's catalogue, embeddings and models, signed by its operator."""
