"""The panel's section for other models, and for sending frames to their datasets."""

from PySide6.QtWidgets import QWidget

from app.pages.live.model_picker import ModelPicker
from app.state.app_state import AppState
from app.widgets.controls import button, check_box, column, label, set_quietly


class Models(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._dataset = dataset = state.dataset
        self.picker = ModelPicker(state)
        self.wrong = button("This was wrong (X)", dataset.send_wrong_frame, tip="Send this frame to the dataset")
        self.collect = check_box("Collect uncertain frames", False, dataset.collect_unsure)
        self.setLayout(column(self.picker, label("To label by hand", "heading"), self.wrong, self.collect, None))
        state.live.ticked.connect(self._tick)

    def _tick(self) -> None:
        set_quietly(self.collect, self._dataset.unsure_frames is not None)
