"""The command line that opens a dataset in LabelImg, unless LabelImg would harm it."""

from collections import Counter
from pathlib import Path

from teachcam.dataset.editing.entry import Entry
from teachcam.dataset.editing.workspace import Workspace
from teachcam.errors import UserError
from teachcam.system.extras import require_extra
from teachcam.system.processes import module_command


def labelimg_command(workspace: Workspace, pictures: Path | None = None) -> list[str]:
    """LabelImg keeps all labels in one folder, so it is given one folder of `pictures`."""
    require_extra("labelimg", "labelImg", "LabelImg")
    folders = sorted({entry.picture.parent for entry in workspace.entries})
    if not folders:
        raise UserError(f"{workspace.root}: no pictures in it")
    if pictures not in folders and (pictures or len(folders) > 1):
        names = ", ".join(folder.relative_to(workspace.root).as_posix() for folder in folders)
        raise UserError(f"{workspace.root}: LabelImg takes one folder at a time. Give --pictures one of: {names}")
    folder = pictures or folders[0]
    entries = [entry for entry in workspace.entries if entry.picture.parent == folder]
    # LabelImg shows what it cannot read as empty, and its next save would destroy it.
    if damaged := [f"{entry.xml}: {entry.fault}" for entry in entries if entry.fault]:
        raise UserError("\n".join(["Mend these first, as LabelImg would overwrite them:", *damaged]))
    if twins := [stem for stem, count in Counter(entry.picture.stem for entry in entries).items() if count > 1]:
        raise UserError(f"{folder}: two pictures are called {twins[0]}, and LabelImg would give them one label file")
    if hidden := [entry for entry in entries if entry.imported_boxes is not None and not _labelimg_can_see(entry)]:
        raise UserError(
            f"{hidden[0].picture}: LabelImg cannot read its labels, and would show it as empty. Edit it in teachcam."
        )
    entries[0].xml.parent.mkdir(parents=True, exist_ok=True)
    return module_command("app.labelimg_host", folder, entries[0].xml.parent, *workspace.classes)


def _labelimg_can_see(entry: Entry) -> bool:
    return any(entry.xml.with_suffix(suffix).exists() for suffix in (".xml", ".txt", ".json"))
