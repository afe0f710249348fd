"""Label formats, one a file. A reader only reports what a file says; `teachcam.dataset` pairs and checks it."""
