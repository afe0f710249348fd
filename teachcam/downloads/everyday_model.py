"""Ultralytics' 80-class nano, which is named by its file name and downloaded only after asking."""

from pathlib import Path

from teachcam.downloads import extras
from teachcam.errors import UserError
from teachcam.system.command_line import agrees_to
from teachcam.system.extras import require_extra
from teachcam.system.progress import progress_bar

EVERYDAY_MODEL = Path("yolo11n.pt")
EVERYDAY_TITLE = "80 everyday classes (yolo11n)"


def needs_download(model: Path) -> bool:
    """A file of that name in the working folder comes first."""
    return model == EVERYDAY_MODEL and not (model.is_file() or extras.YOLO11N.is_present)


def require_trainer() -> None:
    """Before the download, which would be of no use without it."""
    require_extra("train", "ultralytics", f"{EVERYDAY_MODEL}: opening a .pt file")


def download_question() -> str:
    extra = extras.YOLO11N
    return f"{EVERYDAY_MODEL} is {extra.purpose}. Download it now, {extra.megabytes} MB from {extra.source}?"


def located(model: Path, *, may_ask: bool = False) -> Path:
    """Any other model is returned as it is. With `may_ask`, a download is offered if there is a terminal."""
    if model != EVERYDAY_MODEL or model.is_file():
        return model
    if needs_download(model):
        require_trainer()
        if not (may_ask and agrees_to(download_question())):
            how = f"To download it ({extras.YOLO11N.megabytes} MB), run: teachcam fetch {extras.YOLO11N.name}"
            raise UserError(f"{model}: not downloaded yet. {how}")
        extras.YOLO11N.fetch(progress_bar)
    return extras.YOLO11N.folder / model
