"""Choosing the camera or file, and the camera's resolution and frame rate."""

from PySide6.QtWidgets import QComboBox, QFileDialog, QInputDialog, QLineEdit, QWidget

from app.state.live_feed import LiveFeed
from app.state.messages import Messages
from app.widgets.controls import button, column, label, row
from teachcam.live.sources.base import Remote
from teachcam.live.sources.camera import Camera, Mode
from teachcam.live.sources.camera_list import list_cameras

RESOLUTIONS = ((640, 480), (1280, 720), (1920, 1080), (3840, 2160))
FRAME_RATES = (10, 15, 30, 60)


class _SourceBox(QComboBox):
    """Its first item is the current source, and the rest do something."""

    def __init__(self, picker: "SourcePicker") -> None:
        super().__init__()
        self._picker = picker
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.activated.connect(self._choose)

    def refill(self) -> None:
        picker, live = self._picker, self._picker.live
        source = live.pipeline.source
        self.clear()
        self.addItem(source.name if source else "")
        self.insertSeparator(1)
        for camera in list_cameras():
            if not (isinstance(source, Camera) and source.identity == camera):
                self.addItem(camera.name, lambda camera=camera: live.open_camera(camera))
        self.addItem("Video or picture…", picker.ask_file)
        self.addItem("Folder of pictures…", picker.ask_folder)
        self.addItem("Stream…", picker.ask_stream)
        self.addItem("Demo", lambda: live.open("demo"))

    def showPopup(self) -> None:
        self.refill()  # a camera may have been plugged in since
        super().showPopup()

    def _choose(self, index: int) -> None:
        choice = self.itemData(index)
        self.setCurrentIndex(0)
        if choice:
            choice()


class SourcePicker(QWidget):
    def __init__(self, live: LiveFeed, messages: Messages) -> None:
        super().__init__()
        self.live, self._messages = live, messages
        self.sources, self.resolutions, self.frame_rates = _SourceBox(self), QComboBox(), QComboBox()
        self.description = label(role="muted")
        self.trust = button("Trust this camera", self._trust_certificate)
        self.trust.setToolTip("Connect without checking its certificate, until you choose another source.")
        self.trust.hide()
        for box, name in ((self.sources, "Source"), (self.resolutions, "Resolution"), (self.frame_rates, "Frame rate")):
            box.setAccessibleName(name)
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

    def _refresh(self) -> None:
        self.sources.refill()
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
