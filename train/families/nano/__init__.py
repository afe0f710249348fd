"""Our own network, the default."""
