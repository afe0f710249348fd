"""Fitting a model to a dataset: the step of a lesson that can be swapped."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

from teachcam.dataset.editing.workspace import Workspace
from teachcam.runs.child import Child
from teachcam.runs.events import Event
from teachcam.runs.folder import Run
from teachcam.teaching.versions import new_version, newest_base


class Fitting(Protocol):
    """One that is under way. It ends by publishing its model in `run`."""

    run: Run

    def events(self) -> Iterator[Event]:
        """They last as long as the work does. Then this raises a UserError if it failed."""

    def stop(self) -> None:
        """From any thread: finish soon, with the best model so far."""

    def kill(self) -> None:
        """From any thread: give up."""


Fitter = Callable[[Workspace], Fitting]


class Teaching(Child):
    """`teachcam teach`. It takes seconds, so it is not stopped early."""

    def __init__(self, workspace: Workspace, base: str | Path | None = None, skip_bad: bool = False) -> None:
        options = (["--base", base] if base else []) + (["--skip-bad"] if skip_bad else [])
        self.run = new_version(workspace)
        super().__init__("teachcam.teach", workspace.root, *options, "--out", self.run.folder, "--events")


class Finetuning(Child):
    """`teachcam finetune`. With no `base`, it builds on the dataset's newest model that is not held back."""

    def __init__(
        self,
        workspace: Workspace,
        minutes: float,
        base: str | Path | None = None,
        device: str | None = None,
        skip_bad: bool = False,
    ) -> None:
        options = ["--minutes", minutes, "--base", base or newest_base(workspace) or "bundled"]
        options += ["--device", device] if device else []
        options += ["--skip-bad"] if skip_bad else []
        self.run = new_version(workspace)
        super().__init__("train.finetune", workspace.root, *options, "--out", self.run.folder, "--events")
