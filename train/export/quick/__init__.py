"""The quick form of our network, which computes in bytes. docs/developers/models.md has the reasons and format."""
