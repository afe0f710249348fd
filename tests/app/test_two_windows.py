"""Two windows on one dataset."""

from PySide6.QtCore import Qt

from teachcam.dataset.editing.entry import State
from tests.app.test_editor import open_editor, states
from tests.labelling.footage import clip, thing
from tests.support import drag, idle, until


def test_a_window_shows_the_others_labels_on_return_and_carries_from_them(
    open_window, qtbot, tmp_path, knowing_segmenter
):
    clip(tmp_path, 4, {0: [thing(0)]})
    open_editor(first := open_window(), qtbot, tmp_path)
    canvas = open_editor(open_window(), qtbot, tmp_path)
    for index in (1, 2):
        qtbot.keyClick(canvas, Qt.Key.Key_D)
        drag(qtbot, canvas, thing(index).xyxy[:2], thing(index).xyxy[2:])
    first.activateWindow()
    until(qtbot, lambda: first.label_page.counts.text() == "1 unlabelled, 3 labelled")
    qtbot.keyClick(first.label_page.editor.canvas, Qt.Key.Key_P)
    idle(qtbot, first)
    assert states(tmp_path) == [State.LABELLED] * 3 + [State.SUGGESTED]
