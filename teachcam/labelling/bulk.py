"""Changes to many pictures at once. Those that write labels return a line for each picture that they had to skip."""

from collections.abc import Callable, Mapping, Sequence

from teachcam import Detector
from teachcam.boxes import Box
from teachcam.errors import UserError, describe
from teachcam.labelling.document import Document
from teachcam.labelling.propagate import propagate
from teachcam.labelling.workspace import Entry, State, Workspace
from teachcam.pictures import read_picture
from teachcam.system.progress import ShowProgress


def carry_through(workspace: Workspace, take: list[Entry], progress: ShowProgress) -> dict[Entry, list[Box]]:
    """Suggestions for the take's pictures."""
    # A Document has the boxes upright and as they are on disk now.
    labelled = {entry.picture: Document(entry).boxes for entry in take if entry.boxes is not None}
    if damaged := [f"{entry.xml}: {entry.fault}" for entry in take if entry.fault and entry.picture in labelled]:
        raise UserError("\n".join(damaged))
    frames = workspace.with_trail(take)
    ticks = iter(progress(range(len(frames)), len(frames), "Following the boxes"))
    found = propagate(frames, labelled, lambda: next(ticks, None))
    return {entry: found[entry.picture] for entry in take if entry.picture in found}


def suggest_with(detector: Detector, workspace: Workspace, progress: ShowProgress) -> list[str]:
    if workspace.classes and not set(workspace.classes) & set(detector.info.names):
        raise UserError("The live model knows none of this dataset's classes. Draw a box and carry it instead.")

    def suggest(entry: Entry) -> None:
        entry.suggest(workspace.of_its_classes(detector(read_picture(entry.picture))))

    skipped = _for_each([entry for entry in workspace.entries if entry.state is State.UNLABELLED], suggest, progress)
    workspace.save_notes()
    return skipped


def accept_suggestions(
    workspace: Workspace, accepted: Mapping[Entry, Sequence[Box]], progress: ShowProgress
) -> list[str]:
    """Accept these boxes, and drop their pictures' other suggestions. A picture with none stays unlabelled."""

    def accept(entry: Entry) -> None:
        if accepted[entry]:
            Document(entry).accept(accepted[entry])
            workspace.add_classes(box.label for box in accepted[entry])
        entry.suggestions = []

    try:
        return _for_each(list(accepted), accept, progress)
    finally:
        workspace.save_notes()


def rename_class(workspace: Workspace, old: str, new: str, progress: ShowProgress) -> list[str]:
    """Renaming to a class that exists merges the two."""

    def rename(entry: Entry) -> None:
        document = Document(entry)
        document.replace(
            {index: box._replace(label=new) for index, box in enumerate(document.boxes) if box.label == old}
        )

    affected = [entry for entry in workspace.entries if any(box.label == old for box in entry.boxes or [])]
    skipped = _for_each(affected, rename, progress)
    for entry in workspace.entries:
        entry.suggestions = [box._replace(label=new) if box.label == old else box for box in entry.suggestions]
    names = [new if name == old else name for name in workspace.classes] + [old] * bool(skipped)
    workspace.classes = list(dict.fromkeys(names))
    workspace.save_notes()
    return skipped


def _for_each(entries: list[Entry], action: Callable[[Entry], None], progress: ShowProgress) -> list[str]:
    skipped = []
    for entry in progress(entries, len(entries), "Working through the pictures"):
        try:
            action(entry)
        except (UserError, OSError) as error:
            skipped.append(describe(error))
    return skipped
