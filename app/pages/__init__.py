"""The window's pages, one folder each. No page imports another."""
