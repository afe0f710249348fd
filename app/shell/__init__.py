"""The main window around the pages: its menus and message bars, and what it takes to start it."""
