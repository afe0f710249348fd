"""The YOLOs: Ultralytics' networks with its loss, and Darknet's with their own."""
