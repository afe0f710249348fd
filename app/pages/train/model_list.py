"""A dataset's trained models, with their scores."""

from PySide6.QtWidgets import QHeaderView, QSizePolicy, QTreeWidget, QTreeWidgetItem

from teachcam.errors import UserError
from teachcam.runs.folder import Run
from teachcam.runs.results import Generalisation, RunResults, Standing
from teachcam.teaching.versions import is_held_back, model_name

COLUMNS = ("Model", "Compared", "mAP50", "Its base's", "Recall", "Precision", "False alarms", "Scored on")
STANDINGS = {Standing.BETTER: "better", Standing.WORSE: "worse", Standing.UNCLEAR: "no clear change"}


class ModelList(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setRootIsDecorated(False)
        self.setHeaderLabels(COLUMNS)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.setMinimumHeight(110)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.setAccessibleName("Models")
        self.runs: list[Run] = []
        self._results: list[RunResults | None] = []

    @property
    def chosen(self) -> Run | None:
        return self.runs[self.currentIndex().row()] if self.runs else None

    @property
    def chosen_results(self) -> RunResults | None:
        return self._results[self.currentIndex().row()] if self.currentItem() else None

    def show_runs(self, runs: list[Run], chosen: Run | None = None) -> None:
        self.clear()
        self.runs, self._results = runs, [_results_of(run) for run in runs]
        for run, results in zip(runs, self._results, strict=True):
            cells = _cells(results) if results else ["its results cannot be read"]
            QTreeWidgetItem(self, [title_of(run), *cells])
        self.setCurrentIndex(self.model().index(runs.index(chosen) if chosen in runs else 0, 0))


def title_of(run: Run) -> str:
    return model_name(run.model) + (" (held back)" if is_held_back(run) else "")


def _results_of(run: Run) -> RunResults | None:
    try:
        return run.results()
    except (OSError, UserError):
        return None


def _cells(results: RunResults) -> list[str]:
    return [
        STANDINGS[results.comparison.standing] if results.comparison else "–",
        f"{results.map50:.3f}",
        "–" if results.base_map50 is None else f"{results.base_map50:.3f}",
        f"{results.recall:.3f}",
        f"{results.precision:.3f}",
        _false_alarms(results.generalisation),
        f"{results.pictures} pictures" + (", optimistic: see its report" if results.is_optimistic else ""),
    ]


def _false_alarms(elsewhere: Generalisation) -> str:
    if elsewhere.false_alarms_high is not None:
        return f"{elsewhere.false_alarms_low:.0%} to {elsewhere.false_alarms_high:.0%}"
    return "not measured" if elsewhere.photos_with_a_box is None else f"{elsewhere.photos_with_a_box:.1%}, no range"
