"""Label formats, one a file. A reader only reports what a file says; `dataset.reading` pairs and checks it.

To add a format, write a module with `recognises(file)` and `read(file)`, and give it a line in `registry.FORMATS`.
"""
