"""Addresses that open again tomorrow, and where their secrets are meanwhile."""

import socket
import threading

import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.errors import KeyringLocked
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from app import launch
from app.shell.window import Window
from app.state.settings import Settings, settings_file
from app.widgets.source_picker import StreamDialog
from tests.mosquitto import PASSWORD, Listener
from tests.support import PATIENCE, click, contents, until

SECRET = "Tulip#Quay@77"


class MemoryKeyring(KeyringBackend):
    priority = 1

    def __init__(self):
        super().__init__()
        self.secrets, self.answers, self.is_locked = {}, threading.Event(), False
        self.answers.set()

    def _open(self):
        self.answers.wait(PATIENCE)
        if self.is_locked:
            raise KeyringLocked(SECRET)
        return self.secrets

    def get_password(self, service, username):
        return self._open().get((service, username))

    def set_password(self, service, username, password):
        self._open()[service, username] = password

    def delete_password(self, service, username):
        del self._open()[service, username]


@pytest.fixture
def store():
    before = keyring.get_keyring()
    keyring.set_keyring(memory := MemoryKeyring())
    yield memory
    memory.answers.set()
    keyring.set_keyring(before)


@pytest.fixture
def place():
    """A port of our own that refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def saved():
    return b"".join(contents(settings_file().parent).values()).decode(errors="replace")


def settle(qtbot, window):
    until(qtbot, lambda: not window.state.addresses.store.unanswered)


def open_stream(qtbot, window, url, remember=True):
    window.live_page.source_picker.ask_stream()
    dialog = next(each for each in window.findChildren(StreamDialog) if each.isVisible())
    qtbot.keyClicks(dialog.address, url)
    dialog.remember.setChecked(remember)
    qtbot.keyClick(dialog.address, Qt.Key.Key_Return)
    return dialog


def choose(window, title):
    box = window.live_page.source_picker.sources
    box.showPopup()
    box.hidePopup()
    box.activated.emit(box.findText(title, Qt.MatchFlag.MatchStartsWith))


@pytest.fixture
def tomorrow(qtbot, monkeypatch):
    """Starts as the command does, and hands the window to `look`."""

    def start(look, *arguments):
        def run(*_):
            windows = [each for each in QApplication.topLevelWidgets() if isinstance(each, Window) and each.isVisible()]
            settle(qtbot, window := windows[0])
            qtbot.addWidget(window)
            look(window)
            window.hide()

        monkeypatch.setattr(QApplication, "exec", run)
        monkeypatch.setattr(launch, "list_cameras", list)
        launch.main(list(arguments))

    return start


def test_a_camera_opens_again_and_is_forgotten_with_its_password(window, qtbot, store, place, tomorrow):
    open_stream(qtbot, window, url := f"http://admin:{SECRET}@{place}/snap/Tulip/1")
    settle(qtbot, window)
    window.state.streams.trust_current()
    window.live_page.panel.count.copy.click()
    assert f"http://USER:PASSWORD@{place}/PATH" in QApplication.clipboard().text()
    window.close()
    assert list(store.secrets.values()) == [url] and "Tulip" not in saved() + repr(list(store.secrets))

    def look(again):
        source, remember = again.live.pipeline.source, again.live_page.source_picker.remember
        assert source.address.password == SECRET and source.trust_certificate and remember.isChecked()
        remember.click()
        settle(qtbot, again)

    tomorrow(look)
    assert not store.secrets and launch.first_stream() is None


def test_only_what_is_asked_for_is_remembered_and_by_both_windows(open_window, qtbot, store, place):
    first, second = open_window(), open_window()
    open_stream(qtbot, first, f"http://{place}/stream/0", remember=False)
    open_stream(qtbot, first, f"http://{place}/stream/1")
    open_stream(qtbot, second, f"http://{place}/stream/2")
    assert [entry.plain[-1] for entry in first.state.streams.all] == ["1", "2"] and not store.secrets
    choose(second, f"http://{place}/stream/1")
    assert second.live.pipeline.source.address.tail == "/stream/1" and launch.first_stream().plain.endswith("/1")


def test_an_unclear_address_is_explained_and_stays_to_be_mended(window, qtbot):
    dialog = open_stream(qtbot, window, "rtsp://admin:Tulip@Quay/77@")
    assert dialog.isVisible() and "%2F" in dialog.mistake.text() and window.live.pipeline.source is None


@pytest.mark.parametrize(("fault", "cause"), [("none", "no password store"), ("plain", "no password"), ("locked",) * 2])
def test_a_secret_that_no_store_takes_is_kept_nowhere(fault, cause, window, qtbot, place, request):
    if fault != "none":
        store = request.getfixturevalue("store")
        store.is_locked, store.priority = fault == "locked", 0.5 if fault == "plain" else 1
    open_stream(qtbot, window, f"rtsp://admin:{SECRET}@{place}/1")
    settle(qtbot, window)
    said = window.problems.text.text()
    assert cause in said and "Tulip" not in said + saved() and not window.state.streams.all
    assert window.live.pipeline.source and not window.live_page.source_picker.remember.isChecked()


def test_a_slow_store_holds_up_neither_the_window_nor_closing(window, qtbot, store, place, monkeypatch):
    monkeypatch.setattr("app.state.secret_store.SLOW_MS", 10)
    monkeypatch.setattr("app.state.secret_store.CLOSING_SECONDS", 0.01)
    open_stream(qtbot, window, f"rtsp://admin:{SECRET}@{place}/1")
    settle(qtbot, window)
    choose(window, "Demo")
    store.answers.clear()
    choose(window, "rtsp://")
    until(qtbot, lambda: "unlock" in window.notices.text.text())
    window.live.open("demo")
    store.answers.set()
    settle(qtbot, window)
    assert window.live.pipeline.source.name == "Demo"  # the later choice stands
    store.answers.clear()
    choose(window, "rtsp://")
    window.close()
    assert window.state.addresses.store.unanswered


def test_a_password_typed_into_the_brokers_address_is_neither_shown_nor_saved(window, qtbot, place):
    tab = window.live_page.panel.send
    for letter in f"mqtt://good:Hunter@SECRET@{place}/cam":
        qtbot.keyClicks(tab.broker, letter)
        assert not set("HSECRT") & set(tab.broker.displayText())
    tab.mqtt.click()
    window.close()
    assert tab.password.text() == "Hunter@SECRET"
    assert Settings.load().broker == tab.broker.displayText() == f"mqtt://good@{place}/cam"


def test_sending_carries_on_tomorrow(window, qtbot, store, broker, place, tomorrow, passing_video, monkeypatch):
    monkeypatch.delenv("TEACHCAM_MQTT_PASSWORD")
    window.live_page.panel.open(tab := window.live_page.panel.send)
    qtbot.keyClicks(tab.broker, broker.url)
    qtbot.keyClicks(tab.password, PASSWORD)
    qtbot.keyClicks(tab.url, hook := f"http://{place}/hooks/Tulip")
    for box in (tab.kinds["exit"], tab.remember_broker, tab.mqtt, tab.webhook, tab.remember_webhook, tab.webhook):
        box.click()
    settle(qtbot, window)
    window.close()
    assert len(store.secrets) == 2 and "s3cret" not in saved() and "Tulip" not in saved()

    def with_a_file(again):
        assert again.live.mqtt.output is None

    def with_the_camera(again):
        tab = again.live_page.panel.send
        until(qtbot, lambda: "appear" in str(listener.on("teachcam/events")))
        assert again.live.webhook.output is None and not tab.kinds["exit"].isChecked()
        again.live_page.panel.open(tab)
        until(qtbot, lambda: tab.url.text() == hook)
        for box in (tab.remember_broker, tab.remember_webhook):
            click(qtbot, box)
        settle(qtbot, again)

    tomorrow(with_a_file, "--source", str(passing_video))
    with Listener(broker) as listener:
        tomorrow(with_the_camera, "--source", "demo")
    assert not store.secrets
