"""The families of detector, one room each. `teachcam.runs.families` lists them."""
