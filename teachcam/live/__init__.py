"""From a camera to boxes and recordings, with no Qt."""
