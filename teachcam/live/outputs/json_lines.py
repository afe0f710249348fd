"""The JSON line that describes a frame."""

import json
from typing import Any

from teachcam.boxes import Boxes

LINE_MARK = b'{"source": '


def frame_line(source: str, index: int, size: tuple[int, int], ms: float, boxes: Boxes, **more: Any) -> str:
    record = {"source": source, "frame": index, "width": size[0], "height": size[1], "ms": round(ms, 2)}
    return json.dumps(record | more | {"detections": boxes.records()}) + "\n"
