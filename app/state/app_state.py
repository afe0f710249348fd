"""Everything that the pages share, made once and handed to each."""

from collections.abc import Sequence
from pathlib import Path

from app.state.current_dataset import CurrentDataset
from app.state.live_feed import LiveFeed
from app.state.messages import Messages
from app.state.settings import Settings
from app.state.tasks import Tasks
from teachcam.live.analyser import Tuning


class AppState:
    def __init__(self, settings: Settings, tuning: Tuning, models: Sequence[Path | None] = (None,)) -> None:
        self.settings = settings
        self.messages = Messages()
        self.tasks = Tasks(self.messages)
        self.live = LiveFeed(settings, self.messages, self.tasks, tuning, models)
        self.dataset = CurrentDataset(settings, self.messages, self.tasks, self.live)

    def close(self) -> None:
        self.live.close()
        self.tasks.close()
