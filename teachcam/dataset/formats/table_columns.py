"""Which column of a label table holds what."""

import re
from dataclasses import dataclass

from teachcam.dataset.formats.record import LabelError

# Names are compared in lower case, with units and punctuation removed. The first that is present wins.
_SPELLINGS = {
    "file": "filename file imagename imagefilename imagefile imagepath filepath imgname imgpath image img path picture "
    "photo frame fname imageid",
    "label": "class classname label labelname labels category categoryname celltype object objectname type tag "
    "species name classid labelid categoryid",
    "x0": "xmin minx x0 left xtl startx xstart topleftx xleft xtopleft x1",
    "y0": "ymin miny y0 top ytl starty ystart toplefty ytop ytopleft y1",
    "x1": "xmax maxx right xbr endx xend bottomrightx xright x2 x1",
    "y1": "ymax maxy bottom ybr endy yend bottomrighty ybottom y2 y1",
    "x": "x",
    "y": "y",
    "centre_x": "cx xc xcenter xcentre centerx centrex",
    "centre_y": "cy yc ycenter ycentre centery centrey",
    "box_width": "boxwidth bboxwidth boxw bboxw bw w",
    "box_height": "boxheight bboxheight boxh bboxh bh h",
    "picture_width": "imagewidth imgwidth imagew imgw picturewidth",
    "picture_height": "imageheight imgheight imageh imgh pictureheight",
    "width": "width",
    "height": "height",
    "part": "split set subset",
    "crowd": "isgroupof iscrowd",
}
_BOX_ROLES = ("x0", "y0", "x1", "y1", "x", "y", "centre_x", "centre_y")


@dataclass(frozen=True)
class Columns:
    file: int
    label: int
    box: tuple[int, ...]
    layout: str = "corners"  # or "corner" or "centre", each with a size
    picture_size: tuple[int, ...] = ()
    part: int | None = None
    crowd: int | None = None


HEADERLESS = Columns(file=0, label=5, box=(1, 2, 3, 4))


def _plain(cell: str) -> str:
    name = re.sub(r"[^a-z0-9]", "", re.sub(r"[(\[].*?[)\]]", "", cell.lower()))
    return re.sub(r"^(bbox|bndbox|box)(?=[xy]|left|top|right|bottom)", "", name)


def find_columns(header: list[str]) -> Columns | None:
    """None if the row is no header of a label table. A header that lacks something is an error."""
    names = [_plain(cell) for cell in header]
    found: dict[str, int] = {}
    for role, spellings in _SPELLINGS.items():
        for spelling in spellings.split():
            if spelling in names and names.index(spelling) not in found.values():
                if names.count(spelling) > 1:
                    raise LabelError(f'two columns are called "{header[names.index(spelling)]}"')
                found[role] = names.index(spelling)
                break
    if sum(role in found for role in _BOX_ROLES) < 2:
        return None
    if "file" not in found and "name" in names and found.get("label") != names.index("name"):
        found["file"] = names.index("name")

    def pair(*choices: tuple[str, str]) -> tuple[int, ...]:
        for roles in choices:
            if all(role in found for role in roles):
                return tuple(found.pop(role) for role in roles)
        return ()

    start, layout = pair(("x0", "y0"), ("x", "y")), "corner"
    if end := pair(("x1", "y1")):
        layout = "corners"
    elif not start:
        start, layout = pair(("centre_x", "centre_y")), "centre"
    # Beside two corners, a plain width and height are the picture's.
    end = end or pair(("box_width", "box_height"), ("width", "height"))
    if not (start and end) or "x1" in found or "y1" in found:
        raise LabelError("the header needs xmin, ymin, xmax and ymax, or x, y, w and h")
    for role, example in (("file", "filename"), ("label", "class")):
        if role not in found:
            raise LabelError(f'the header has no "{example}" column')
    size = pair(("picture_width", "picture_height"), ("width", "height"))
    return Columns(found["file"], found["label"], start + end, layout, size, found.get("part"), found.get("crowd"))
