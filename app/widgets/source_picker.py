"""Choosing the camera or file, and the camera's resolution and frame rate."""

from PySide6.QtWidgets import QFileDialog, QInputDialog, QLineEdit, QWidget

from app.state.live_feed import LiveFeed
from app.state.messages import Messages
from app.widgets.controls import button, choice_box, column, combo_box, label, row
from teachcam.live.sources.base import Remote
from teachcam.live.sources.camera import Camera, Mode
from teachcam.live.sources.camera_list import list_cameras

RESOLUTIONS = ((640, 480), (1280, 720), (1920, 1080), (3840, 2160))
FRAME_RATES = (10, 15, 30, 60)


class SourcePicker(QWidget):
    def __init__(self, live: LiveFeed, messages: Messages) -> None:
        super().__init__()
        self.live, self._messages = live, messages
        self.sources = choice_box("Source", self._refill)
        self.resolutions, self.frame_rates = combo_box("Resolution"), combo_box("Frame rate")
        self.description = label(role="muted")
        self.trust = button("Trust this camera", self._trust_certificate)
        self.trust.setToolTip("Connect without checking its certificate, until you choose another source.")
        self.trust.hide()
        self.resolutions.addItems([f"{width}×{height}" for width, height in RESOLUTIONS])
        self.frame_rates.addItems([f"{fps} fps" for fps in FRAME_RATES])
        self.resolutions.activated.connect(lambda index: live.set_mode(Mode(*RESOLUTIONS[index], live.mode.fps)))
        self.frame_rates.activated.connect(lambda index: live.set_mode(live.mode._replace(fps=FRAME_RATES[index])))
        modes = row(self.resolutions, self.frame_rates)
        self.setLayout(column(self.sources, modes, self.trust, self.description, spacing=6))
        live.source_changed.connect(self._refresh)
        live.ticked.connect(self._describe)
        self._refresh()

    def ask_file(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a video or a picture")[0]:
            self.live.open(path)

    def ask_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "Open a folder of pictures"):
            self.live.open(path)

    def ask_stream(self) -> None:
        prompt = "URL (rtsp://… or http://…). It is hidden, as it may hold a password, and is not remembered."
        url, confirmed = QInputDialog.getText(self, "Open a stream", prompt, QLineEdit.EchoMode.Password)
        if confirmed and "://" in url:
            self.live.open(url.strip())
        elif confirmed:
            self._messages.problem("A stream's URL starts with rtsp://, http:// or the like.")

    def _trust_certificate(self) -> None:
        if isinstance(source := self.live.pipeline.source, Remote):
            source.trust_certificate = True

    def _refill(self) -> None:
        """The first item is the current source, and the rest do something."""
        live, box, source = self.live, self.sources, self.live.pipeline.source
        box.clear()
        box.addItem(source.name if source else "")
        box.insertSeparator(1)
        for camera in list_cameras():
            if not (isinstance(source, Camera) and source.identity == camera):
                box.addItem(camera.name, lambda camera=camera: live.open_camera(camera))
        box.addItem("Video or picture…", self.ask_file)
        box.addItem("Folder of pictures…", self.ask_folder)
        box.addItem("Stream…", self.ask_stream)
        box.addItem("Demo", lambda: live.open("demo"))

    def _refresh(self) -> None:
        self._refill()
        mode = self.live.mode
        for box, text in ((self.resolutions, f"{mode.width}×{mode.height}"), (self.frame_rates, f"{mode.fps} fps")):
            box.setCurrentText(text)
            box.setVisible(isinstance(self.live.pipeline.source, Camera))

    def _describe(self) -> None:
        source = self.live.pipeline.source
        self.description.setText(f"Giving {source.description}" if source and source.description else "")
        self.trust.setVisible(
            isinstance(source, Remote) and source.certificate_refused and not source.trust_certificate
        )
