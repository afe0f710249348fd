"""Rules: doing something when the camera sees something."""
