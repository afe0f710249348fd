"""The quick form of our network, which computes in bytes. docs/models.md gives the reasons and the format."""
