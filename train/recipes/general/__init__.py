"""The recipe for the general base, which boxes any thing and describes it."""
