"""Print what the camera sees. Run it as: python print_boxes.py [SOURCE [MODEL]]"""

import sys

import teachcam

for sight in teachcam.watch(*sys.argv[1:]):
    print([(box.label, box.track_id, round(box.score, 2)) for box in sight.boxes])
