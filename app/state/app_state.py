"""Everything that the pages share, made once and handed to each."""

from collections.abc import Sequence
from pathlib import Path

from app.state.carrying_task import Carrying
from app.state.current_dataset import CurrentDataset
from app.state.history import History
from app.state.improving import Improving
from app.state.live_feed import LiveFeed
from app.state.live_rules import LiveRules
from app.state.messages import Messages
from app.state.own_objects import OwnObjects
from app.state.remembered_addresses import RememberedAddresses
from app.state.remembered_streams import RememberedStreams
from app.state.settings import Settings
from app.state.shared_segmenter import SharedSegmenter
from app.state.tasks import Tasks
from app.state.trainer_install import TrainerInstall
from app.state.training import Training
from teachcam.live.analyser import Tuning


class AppState:
    def __init__(self, settings: Settings, tuning: Tuning, models: Sequence[Path | None] = (None,)) -> None:
        self.settings = settings
        self.messages = Messages()
        self.tasks = Tasks(self.messages)
        self.live = LiveFeed(settings, self.messages, self.tasks, tuning, models)
        self.objects = OwnObjects(self.live, self.tasks)
        self.history = History(settings, self.messages, self.live)
        self.addresses = RememberedAddresses(self.messages)
        self.rules = LiveRules(self.live, self.addresses.store, self.messages)
        self.streams = RememberedStreams(self.live, self.addresses, self.messages)
        self.dataset = CurrentDataset(settings, self.messages, self.tasks, self.live)
        self.segmenter = SharedSegmenter(self.tasks)
        self.carrying = Carrying(self.messages, self.tasks)
        self.carrying.ended.connect(self.dataset.changed)
        self.install = TrainerInstall(self.messages)
        self.trainer = Training()
        self.improving = Improving(self.objects, self.trainer, self.messages)
        self.trainer.started.connect(self.segmenter.unload)
        for change in (self.trainer.started, self.trainer.ended):
            change.connect(lambda *_: setattr(self.dataset, "is_training", self.trainer.is_running))

    def close(self) -> None:
        self.carrying.stop()
        self.segmenter.close()
        self.live.close()
        self.history.close()
        self.install.close()
        self.tasks.close()
        self.addresses.store.close()
