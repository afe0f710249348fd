import pytest

from tests.app.dartboard import ColourSegmenter


@pytest.fixture
def colour_segmenter(monkeypatch):
    monkeypatch.setattr("teachcam.labelling.segmenter.how_to_get_it", lambda: "")
    monkeypatch.setattr("app.state.shared_segmenter.Segmenter", ColourSegmenter)
