"""The classic families of detector, for `--arch`. The default run imports none of this."""
