"""The trainer as a child process, whose JSON lines become signals."""

from collections import deque
from pathlib import Path

from PySide6.QtCore import QObject, QProcess, Signal

from teachcam.dataset.editing.workspace import Workspace
from teachcam.runs.events import Failed, Finished, from_line, unexplained_end
from teachcam.runs.folder import Run
from teachcam.system.failures import describe
from teachcam.system.files import claim_free_path
from teachcam.system.processes import module_command

GRACE_MS = 60_000  # to export the best model, when the window closes


class TrainingProcess(QObject):
    """The trainer stops when its standard input closes, so it does not outlive even a window that was killed."""

    started = Signal()
    reported = Signal(object)
    ended = Signal(str)  # why it failed, or empty

    def __init__(self) -> None:
        super().__init__()
        self.run: Run | None = None  # the latest
        self.process = QProcess(self)
        self.process.readyReadStandardOutput.connect(self._read_events)
        self.process.readyReadStandardError.connect(self._read_errors)
        self.process.finished.connect(self._finish)
        self.process.errorOccurred.connect(self._check_start)
        self._errors: deque[bytes] = deque(maxlen=200)
        self._last_word: Finished | Failed | None = None

    @property
    def is_running(self) -> bool:
        return self.process.state() != QProcess.ProcessState.NotRunning

    def start(self, workspace: Workspace, *arguments: str | Path) -> None:
        try:
            self.run = Run(claim_free_path(workspace.runs_folder / workspace.root.name, folder=True))
        except OSError as error:
            self.ended.emit(describe(error))
            return
        self._errors.clear()
        self._last_word = None
        program, *words = module_command(
            "train.finetune", workspace.root, *arguments, "--out", self.run.folder, "--events"
        )
        self.process.start(program, words)
        if self.is_running:
            self.started.emit()

    def stop(self) -> None:
        self.process.closeWriteChannel()

    def close(self) -> None:
        if self.is_running:
            self.stop()
            if not self.process.waitForFinished(GRACE_MS):
                self.process.kill()
                self.process.waitForFinished()

    def _read_events(self) -> None:
        while self.process.canReadLine():
            event = from_line(bytes(self.process.readLine().data()).decode(errors="replace").rstrip())
            if isinstance(event, Finished | Failed):
                self._last_word = event
            self.reported.emit(event)

    def _read_errors(self) -> None:
        self._errors.append(bytes(self.process.readAllStandardError().data()))

    def _check_start(self, error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart:
            self.ended.emit(f"The trainer could not start: {self.process.errorString()}")

    def _finish(self, status: int) -> None:
        self._read_events()
        self._read_errors()
        if isinstance(self._last_word, Finished):
            self.ended.emit("")
        elif self._last_word:
            self.ended.emit(self._last_word.text)
        else:
            said = b"".join(self._errors).decode(errors="replace").strip()
            self.ended.emit("\n".join([unexplained_end(status), *said.splitlines()[-12:]]))
