"""What the pages share: the live feed, the open dataset, settings, messages and background tasks."""
