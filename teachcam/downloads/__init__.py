"""What `teachcam fetch` downloads. Nothing here runs unless the user asks or agrees."""
