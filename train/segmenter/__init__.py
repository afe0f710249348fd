"""SAM 2.1, which outlines objects and follows them through a take."""
