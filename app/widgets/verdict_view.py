"""A trained model's verdict, how it compares with the one before, what would help most, and the figures."""

from PySide6.QtWidgets import QWidget

from app.widgets.controls import column, label
from teachcam.runs.results import RunResults, Standing

LEARNED_SINCE = "It was scored on the held-out pictures, and then learned them too."


class VerdictView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.headline, self.advice, self.figures = label(role="title"), label(), label(role="muted")
        self.worse, self.comparison = label(role="problem"), label()
        self.setLayout(column(self.worse, self.headline, self.comparison, self.advice, self.figures, spacing=4))
        self.hide()

    def show_results(self, results: RunResults | None) -> None:
        self.setVisible(bool(results and results.verdict))
        if not (results and results.verdict):
            return
        self.headline.setText(results.verdict.headline)
        self.advice.setText(f"What would help most: {results.verdict.advice}")
        self.figures.setText(
            "\n".join([*([LEARNED_SINCE] * results.is_learned_since), *results.generalisation.lines()])
        )
        self.worse.hide()
        self.comparison.hide()
        if comparison := results.comparison:
            line = self.worse if comparison.standing is Standing.WORSE else self.comparison
            line.setText(f"{comparison.headline} {comparison.figures}")
            line.show()
