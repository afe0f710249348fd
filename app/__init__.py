"""The desktop app. It never imports torch."""
