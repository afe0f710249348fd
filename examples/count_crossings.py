"""Count what crosses the middle of the picture. Run it as: python count_crossings.py [SOURCE [MODEL]]"""

import sys
from collections import Counter

import teachcam

totals = Counter()
for sight in teachcam.watch(*sys.argv[1:], lines={"middle": [(0.5, 0), (0.5, 1)]}):
    for event in sight.events:
        if event.event == "cross":
            totals[event.direction] += 1
            print(f"{event.label} went {event.direction}: {totals['left']} left, {totals['right']} right", flush=True)
