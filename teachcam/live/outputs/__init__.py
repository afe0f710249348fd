"""Where frames and results go, one file an output."""
