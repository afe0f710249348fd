"""What the training loop is given."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from teachcam.runs.events import Event
from teachcam.runs.schedule import Schedule
from teachcam.synthesis.views import LabelledFiles, Views


@dataclass
class TrainingPlan:
    views: Views
    validation: LabelledFiles | None  # with None, the last weights count as the best
    schedule: Schedule
    folder: Path  # a killed run leaves its state here, and a run that finds one carries on from it
    report: Callable[[Event], None]
    device: str = "cpu"
    stop: threading.Event = field(default_factory=threading.Event)
