"""The Install button in the window. tests/downloads/test_trainer.py has the installing itself."""

import threading
from types import SimpleNamespace

import pytest

from app.widgets.install_offer import InstallDialog
from teachcam import UserError
from teachcam.downloads.trainer import DOWNLOAD_MB
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.teaching.collection import Collection
from tests.app.test_window import drop
from tests.support import CUBE, click, go_to, idle, put, put_labelled, until
from tests.teaching.cube_versions import cube_dataset


@pytest.fixture
def pip(monkeypatch):
    """The trainer is lacking. An install waits at 40% until it is cancelled or `may_end`."""
    pip = SimpleNamespace(is_done=False, failure=None, may_end=threading.Event())

    def install(report):
        while not pip.may_end.wait(0.01):
            report("Downloading", 0.4)
        if pip.failure:
            raise pip.failure
        pip.is_done = True

    monkeypatch.setattr("teachcam.system.extras.find_spec", lambda _: pip.is_done or None)
    monkeypatch.setattr("app.state.trainer_install.install_trainer", install)
    return pip


def test_it_states_the_size_can_be_cancelled_and_tried_again_and_unlocks_training(pip, window, qtbot, tmp_path):
    put_labelled(tmp_path / "a.jpg", [CUBE])
    window.dataset.open(tmp_path)
    idle(qtbot, window)
    go_to(qtbot, window, "train")
    train, offer = window.train_page, window.train_page.install
    assert f"{DOWNLOAD_MB} MB" in offer.text.text() and not train.start.isEnabled() and train.quick.isEnabled()
    click(qtbot, offer.install)
    until(qtbot, lambda: offer.progress.value() == 400)
    click(qtbot, offer.cancel)
    until(qtbot, offer.install.isVisible)
    assert not offer.failure.isVisible()

    pip.failure = UserError("The line is down.")
    pip.may_end.set()
    click(qtbot, offer.install)
    until(qtbot, lambda: offer.failure.isVisible() and offer.failure.text() == "The line is down.")
    pip.failure = None
    click(qtbot, offer.install)
    until(qtbot, train.start.isEnabled)
    assert not offer.isVisible()


def test_improve_offers_it_and_then_goes_on(pip, open_window, qtbot, monkeypatch):
    Collection().note([CUBE_CLASS], dataset=str(cube_dataset().root))
    window, asked = open_window(), []
    monkeypatch.setattr("app.pages.live.object_actions.confirm", lambda *words: asked.append(words))
    click(qtbot, window.live_page.panel.objects.cards[CUBE_CLASS].improve)
    assert not asked
    pip.may_end.set()
    click(qtbot, window.findChild(InstallDialog).offer.install)
    until(qtbot, lambda: asked)


def test_a_checkpoint_and_the_train_page_share_one_install_which_ends_with_the_window(pip, window, qtbot, tmp_path):
    drop(window, put(tmp_path / "mugs.pt", "weights"))
    until(qtbot, lambda: window.findChild(InstallDialog))
    dialog = window.findChild(InstallDialog)
    assert "mugs.pt" in dialog.offer.text.text() and not window.problems.isVisible()
    click(qtbot, dialog.offer.install)
    dialog.reject()
    assert not window.train_page.install.cancel.isHidden()
    window.close()
    assert not [thread for thread in threading.enumerate() if thread.name == "install"]
