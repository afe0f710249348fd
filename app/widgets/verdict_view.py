"""A trained model's verdict, the one thing that would help most, and the figures behind them."""

from PySide6.QtWidgets import QWidget

from app.widgets.controls import column, label
from teachcam.runs.results import RunResults


class VerdictView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.headline, self.advice, self.figures = label(role="title"), label(), label(role="muted")
        self.setLayout(column(self.headline, self.advice, self.figures, spacing=4))
        self.hide()

    def show_results(self, results: RunResults | None) -> None:
        self.setVisible(bool(results and results.verdict))
        if results and results.verdict:
            self.headline.setText(results.verdict.headline)
            self.advice.setText(f"What would help most: {results.verdict.advice}")
            self.figures.setText("\n".join(results.generalisation.lines()))
