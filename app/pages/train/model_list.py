"""A dataset's trained models, with their scores."""

from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from teachcam.labelling.workspace import Workspace
from teachcam.runs.folder import Run, runs_in

COLUMNS = ("Model", "mAP50", "Its base, on the same pictures", "Recall", "Precision", "Scored on")


def finished_runs(workspace: Workspace | None) -> list[Run]:
    runs = runs_in(workspace.runs_folder) if workspace else []
    return [run for run in runs if run.model.exists() and run.metrics_file.exists()]


class ModelList(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setRootIsDecorated(False)
        self.setHeaderLabels(COLUMNS)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.setFixedHeight(130)
        self.runs: list[Run] = []

    @property
    def chosen(self) -> Run | None:
        return self.runs[self.currentIndex().row()] if self.runs else None

    def show_runs(self, runs: list[Run]) -> None:
        self.clear()
        self.runs = runs
        items = [QTreeWidgetItem(self, [run.folder.name, *_cells(run)]) for run in runs]
        if items:
            self.setCurrentItem(items[0])


def _cells(run: Run) -> list[str]:
    try:
        metrics = run.metrics()
        return [
            f"{metrics['map50']:.3f}",
            f"{metrics['base']['map50']:.3f}" if "base" in metrics else "–",
            f"{metrics['recall']:.3f}",
            f"{metrics['precision']:.3f}",
            f"{metrics['pictures']} pictures" + (", optimistic: see its report" if metrics["optimistic"] else ""),
        ]
    except (OSError, ValueError, KeyError, TypeError):
        return ["its metrics.json cannot be read"]
