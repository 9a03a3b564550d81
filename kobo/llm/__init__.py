"""Models: the gateway for every call, and embeddings."""
