"""The live view's thresholds and timing, for those who want them."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.pages.live.model_picker import model_title
from app.state.live_feed import LiveFeed
from app.widgets.controls import PercentSlider, check_box, clear, column, label, row, set_quietly

REUSED = "boxes reused, as nothing has moved"


class Details(QWidget):
    def __init__(self, live: LiveFeed) -> None:
        super().__init__()
        self._live = live
        self.mirror = check_box("Mirror", False, lambda on: live.tune(mirror=on))
        self.track = check_box("Steady boxes", False, lambda on: live.tune(track=on))
        self.confidence = PercentSlider("Confidence", lambda value: live.tune(conf=value))
        self.overlap = PercentSlider("Overlap allowed (NMS)", lambda value: live.tune(iou=value))
        self._companions = column()
        self.timing = label(role="muted")
        sliders = self.confidence, self._companions, self.overlap
        self.setLayout(column(row(self.mirror, self.track), *sliders, label("Timing", "heading"), self.timing, None))
        live.model_changed.connect(self._show_models)
        live.tuning_changed.connect(self._show_tuning)
        live.ticked.connect(self._show_timing)
        self._show_models()

    def _show_models(self) -> None:
        live = self._live
        self.overlap.setEnabled(not all(detector.info.output_as_rows for detector in live.pipeline.tuning.detectors))
        clear(self._companions)
        for model, companion in live.companions.running.items():
            slider = PercentSlider(f"Confidence of {model_title(model)}", partial(live.companions.set_conf, model))
            slider.show_value(companion.conf)
            self._companions.addWidget(slider)
        self._show_tuning()

    def _show_tuning(self) -> None:
        tuning = self._live.pipeline.tuning
        self.confidence.show_value(tuning.conf)
        self.overlap.show_value(tuning.iou)
        set_quietly(self.mirror, tuning.mirror)
        set_quietly(self.track, tuning.track)

    def _show_timing(self) -> None:
        live = self._live
        if live.result and self.isVisible():
            took, stats = live.result.timing, live.stats
            steps = f"preprocess {took.preprocess:.1f} ms\ninference {took.inference:.1f} ms\nNMS {took.nms:.1f} ms"
            steps += f"\nsecond looks {took.looks:.1f} ms" if live.pipeline.tuning.has_looks else ""
            self.timing.setText(
                f"{stats.fps:.1f} fps, {live.pipeline.frames_skipped} frames skipped\n"
                f"capture to screen {stats.latency_ms:.0f} ms\n"
                f"{REUSED if live.result.is_reused else steps}"
            )
