"""Rules: what they say, when they fire, their file, and the outputs that carry out their actions."""
