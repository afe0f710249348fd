"""Live curves through TensorBoard, on this machine only."""

import logging
from pathlib import Path

from tensorboard import program
from torch.utils.tensorboard import SummaryWriter

from teachcam.errors import UserError
from teachcam.runs.events import Event, Progress, Validated

HOST, PORT = "127.0.0.1", 9000
STEPS = 1000  # the x axis is thousandths of the run


class Monitor:
    """The server is a thread, so it ends with the run however that ends."""

    def __init__(self, folder: Path) -> None:
        self._writer = SummaryWriter(str(folder), flush_secs=2)
        self._step = -1
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        board = program.TensorBoard()
        board.configure(logdir=str(folder), host=HOST, port=PORT, load_fast="false", reload_interval=2)
        try:
            self.url = board.launch()
        except program.TensorBoardServerException:
            raise UserError(f"--monitor: port {PORT} is in use; close what serves there, or leave it out") from None

    def __call__(self, event: Event) -> None:
        if isinstance(event, Progress) and (step := int(event.fraction * STEPS)) > self._step:
            self._step = step
            self._writer.add_scalar("train/loss", event.loss, step)
        elif isinstance(event, Validated):
            self._writer.add_scalar("validation/mAP50", event.map50, self._step)
            self._writer.add_scalar("validation/mAP50-95", event.map50_95, self._step)
            self._writer.flush()
