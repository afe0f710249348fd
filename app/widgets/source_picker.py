"""Choosing the camera or file, and the camera's resolution and frame rate."""

from collections import Counter
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QLineEdit, QSizePolicy, QWidget

from app.state.live_feed import LiveFeed
from app.state.remembered_streams import RememberedStreams
from app.widgets.controls import button, check_box, choice_box, column, combo_box, label, row, set_quietly
from teachcam.live.sources.base import Remote
from teachcam.live.sources.camera import Camera, Mode
from teachcam.live.sources.camera_list import CameraId, list_cameras
from teachcam.system.addresses import Address, AddressError

RESOLUTIONS = ((640, 480), (1280, 720), (1920, 1080), (3840, 2160))
FRAME_RATES = (10, 15, 30, 60)

REMEMBER_TIP = "It opens again with teachcam. Its password is kept in the system's password store."


class StreamDialog(QDialog):
    """It stays open on a mistake, so that the address need not be typed again."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Open a stream")
        self.setMinimumWidth(520)
        self.address = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.address.setAccessibleName("Address")
        self.address.setPlaceholderText("rtsp://user:password@host/path, or http://…")
        self.reveal = check_box("Show it", False, self._reveal)
        self.remember = check_box("Remember", False, lambda _: None)
        self.remember.setToolTip(REMEMBER_TIP)
        self.mistake = label(role="problem")
        self.mistake.hide()
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Open | QDialogButtonBox.StandardButton.Cancel)
        self.buttons.accepted.connect(self._check)
        self.buttons.rejected.connect(self.reject)
        prompt = label("The camera's address. It is hidden, as it may hold a password.")
        choices = row(self.reveal, self.remember, None)
        self.setLayout(column(prompt, self.address, choices, self.mistake, self.buttons, margin=14))

    def _reveal(self, is_shown: bool) -> None:
        self.address.setEchoMode(QLineEdit.EchoMode.Normal if is_shown else QLineEdit.EchoMode.Password)

    def _check(self) -> None:
        try:
            Address.parse(self.address.text())
        except AddressError as error:
            self.mistake.setText(str(error))
            self.mistake.show()
            self.resize(self.width(), self.heightForWidth(self.width()))
        else:
            self.accept()


class SourcePicker(QWidget):
    def __init__(self, live: LiveFeed, streams: RememberedStreams, in_a_row: bool = False) -> None:
        super().__init__()
        self.live = live
        self._streams = streams
        self.sources = choice_box("Source", self._refill)
        self.resolutions, self.frame_rates = combo_box("Resolution"), combo_box("Frame rate")
        self.description = label(role="muted", wrap=not in_a_row)
        self.trust = button("Trust this camera", self._streams.trust_current)
        self.trust.setToolTip("Connect without checking its certificate: this once, or while it is remembered.")
        self.trust.hide()
        self.remember = check_box("Remember this camera", False, self._streams.remember_current)
        self.remember.setToolTip(REMEMBER_TIP)
        self.resolutions.addItems([f"{width}×{height}" for width, height in RESOLUTIONS])
        self.frame_rates.addItems([f"{fps} fps" for fps in FRAME_RATES])
        self.resolutions.activated.connect(lambda index: live.set_mode(Mode(*RESOLUTIONS[index], live.mode.fps)))
        self.frame_rates.activated.connect(lambda index: live.set_mode(live.mode._replace(fps=FRAME_RATES[index])))
        modes = row(self.resolutions, self.frame_rates)
        if in_a_row:
            self.description.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            self.description.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
            for box, letters in ((self.sources, 14), (self.resolutions, 7), (self.frame_rates, 4)):
                box.setMinimumContentsLength(letters)
                box.setMinimumWidth(70)
            layout = row(self.description, self.trust, self.remember, self.sources, modes, spacing=6)
            layout.setStretch(0, 1)
        else:
            layout = column(self.sources, modes, self.remember, self.trust, self.description, spacing=6)
        self.setLayout(layout)
        live.source_changed.connect(self._refresh)
        self._streams.changed.connect(self._show_remembered)
        live.ticked.connect(self._describe)
        self._refresh()

    def ask_file(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a video or a picture")[0]:
            self.live.open(path)

    def ask_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "Open a folder of pictures"):
            self.live.open(path)

    def ask_stream(self) -> None:
        def use() -> None:
            before = self.live.pipeline.source
            self.live.open(dialog.address.text().strip())
            # One that is remembered already may have a new password.
            if self.live.pipeline.source is not before and (dialog.remember.isChecked() or self._streams.current):
                self._streams.remember_current()

        dialog = StreamDialog(self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.accepted.connect(use)
        dialog.open()

    def _open_camera(self, camera: CameraId) -> None:
        self._streams.start_with_camera()
        self.live.open_camera(camera)

    def _show_remembered(self) -> None:
        self.remember.setVisible(isinstance(self.live.pipeline.source, Remote))
        set_quietly(self.remember, self._streams.current is not None)

    def _refill(self) -> None:
        """The first item is the current source, and the rest do something."""
        live, box, source = self.live, self.sources, self.live.pipeline.source
        box.clear()
        box.addItem(source.name if source else "")
        box.insertSeparator(1)
        for camera in list_cameras():
            if not (isinstance(source, Camera) and source.identity == camera):
                box.addItem(camera.name, partial(self._open_camera, camera))
        streams = self._streams.all
        titles = Counter(entry.title for entry in streams)
        for entry in streams:
            if not (source and source.key == entry.name):
                box.addItem(entry.name if titles[entry.title] > 1 else entry.title, partial(self._streams.open, entry))
        box.addItem("Video or picture…", self.ask_file)
        box.addItem("Folder of pictures…", self.ask_folder)
        box.addItem("Stream…", self.ask_stream)
        box.addItem("Demo", lambda: live.open("demo"))

    def _refresh(self) -> None:
        self._refill()
        self._show_remembered()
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
