"""Save a picture whenever something enters the right half. Run it as: python photograph_visitors.py [SOURCE [MODEL]]"""

import sys

import cv2

import teachcam

for sight in teachcam.watch(*sys.argv[1:], zones={"right half": [(0.5, 0), (1, 1)]}):
    for event in sight.events:
        if event.event == "enter":
            name = f"visitor-{event.time:.1f}-{event.id}.jpg"
            cv2.imwrite(name, sight.annotated())
            print(f"{event.label} entered the {event.where}: saved {name}", flush=True)
