"""Which class list gives the names for a folder of YOLO labels."""

import re
from pathlib import Path

from teachcam.dataset.scan import Inventory
from teachcam.labels.file import ClassList
from teachcam.labels.record import LabelError

# LabelImg, Darknet, YOLOv5 and Ultralytics come with these, which often lie beside the list that was used.
_STOCK_NAME = re.compile(
    r"predefined_classes|coco[\d-]*(k|seg|pose)?|voc|9k|open-?images(-v\d)?|imagenet.*|objects365|argoverse|visdrone"
    r"|xview|sku-110k|globalwheat2020",
    re.IGNORECASE,
)


class ClassLists:
    def __init__(self, inventory: Inventory, lists: dict[Path, ClassList]) -> None:
        self._inventory, self._lists = inventory, lists
        self._own = [path for path in lists if not _STOCK_NAME.fullmatch(path.stem)]
        # A list with pictures of its own speaks of those, where one in a folder such as cfg/ may speak of any.
        folders = {picture.parent for picture in inventory.pictures}
        over_pictures = {above for folder in folders for above in (folder, *folder.parents)}
        self._unattached = [path for path in self._own if path.parent not in over_pictures]
        self.passed_over: dict[Path, Path] = {}  # a stock list, and the user's own that was used in its place

    def for_folder(self, folder: Path) -> ClassList | None:
        """The nearest, as LabelImg keeps a list in each folder, and ids differ between them."""
        nearest = _nearest(list(self._lists), folder)
        chosen = _nearest(self._own, folder)
        if not chosen:
            chosen = (self._unattached or nearest) if nearest else (self._own or list(self._lists))
        if any(self._lists[path].names != self._lists[chosen[0]].names for path in chosen):
            names = " and ".join(map(self._inventory.name, chosen[:4]))
            raise LabelError(f"the class lists {names} disagree; keep the one that was used")
        self.passed_over |= {path: chosen[0] for path in nearest if path not in chosen}
        return max((self._lists[path] for path in chosen), key=lambda classes: classes.task, default=None)


def _nearest(lists: list[Path], folder: Path) -> list[Path]:
    above = [path for path in lists if folder.parts[: len(path.parts) - 1] == path.parts[:-1]]
    depth = max((len(path.parts) for path in above), default=0)
    return [path for path in above if len(path.parts) == depth]
