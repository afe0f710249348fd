"""Detectors that classify proposed regions."""
