"""The window around the pages, and what the pages share."""
