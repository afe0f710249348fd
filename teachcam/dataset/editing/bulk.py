"""Changes to many pictures at once. Those that write labels return a line for each picture that they had to skip."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from teachcam.boxes import Box
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import Entry
from teachcam.dataset.editing.workspace import Workspace
from teachcam.errors import UserError
from teachcam.system.failures import describe
from teachcam.system.files import write_new
from teachcam.system.progress import ShowProgress


class Verdict(NamedTuple):
    """On one picture's suggestions."""

    accepted: list[Box]
    rejected: list[Box]


def decide_suggestions(
    workspace: Workspace,
    verdicts: Mapping[Entry, Verdict],
    on_changed: Callable[[Document], object],
    progress: ShowProgress,
) -> list[str]:
    """Suggestions that another window has decided meanwhile are left as it decided."""

    def decide(entry: Entry) -> None:
        document = Document(entry)
        document.decide(*verdicts[entry])
        workspace.add_classes(box.label for box in document.boxes)
        on_changed(document)

    with workspace.editing_many():
        return for_each(workspace.present(verdicts), decide, progress)


def confirm_each(workspace: Workspace, entries: list[Entry], progress: ShowProgress) -> list[str]:
    with workspace.editing_many():
        return for_each(entries, lambda entry: Document(entry).confirm(), progress)


def mark_as_background(workspace: Workspace, entries: list[Entry], progress: ShowProgress) -> list[str]:
    def mark(entry: Entry) -> None:
        document = Document(entry)
        if document.boxes:
            raise UserError(f"{entry.title} has a box, so it is not background.")
        document.decide([], entry.suggestions)
        document.confirm()

    with workspace.editing_many():
        return for_each(entries, mark, progress)


def undo_each(workspace: Workspace, documents: list[Document], progress: ShowProgress) -> list[str]:
    by_entry = {document.entry: document for document in documents if document.entry.picture.exists()}
    with workspace.editing_many():
        return for_each(list(by_entry), lambda entry: by_entry[entry].undo(), progress)


def rename_class(workspace: Workspace, old: str, new: str, progress: ShowProgress) -> list[str]:
    """Renaming to a class that exists merges the two."""
    with workspace.editing_many():
        existing = workspace.class_spelled_like(new)
        return _replace_class(workspace, old, new if existing in (None, old) else existing, progress)


def delete_class(workspace: Workspace, name: str, progress: ShowProgress) -> list[str]:
    """Each XML that changes is first copied to the workspace's `removed_folder`."""
    with workspace.editing_many():
        return _replace_class(workspace, name, None, progress)


def _replace_class(workspace: Workspace, old: str, new: str | None, progress: ShowProgress) -> list[str]:
    def replace(entry: Entry) -> None:
        document = Document(entry)
        if entry.fault:
            raise UserError(f"{entry.xml}: {entry.fault}")
        if new is None and entry.xml.exists():
            write_new(workspace.removed_folder / entry.xml.relative_to(workspace.root), entry.xml.read_bytes())
        boxes = {index: box for index, box in enumerate(document.boxes) if box.label == old}
        document.replace({index: box._replace(label=new) if new else None for index, box in boxes.items()})

    affected = [entry for entry in workspace.entries if any(box.label == old for box in entry.boxes or [])]
    skipped = for_each(affected, replace, progress)
    workspace.replace_class(old, new)
    if skipped:
        workspace.add_classes([old])
    return skipped


def for_each(entries: list[Entry], action: Callable[[Entry], None], progress: ShowProgress) -> list[str]:
    skipped = []
    for entry in progress(entries, len(entries), "Working through the pictures"):
        try:
            action(entry)
        except (UserError, OSError) as error:
            skipped.append(describe(error))
    return skipped
