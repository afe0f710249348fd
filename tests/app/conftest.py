import pytest

from tests.app.dartboard import ColourSegmenter


@pytest.fixture
def colour_segmenter(monkeypatch):
    for module in ("app.state.shared_segmenter", "teachcam.labelling.carrying.suggestions"):
        monkeypatch.setattr(f"{module}.Segmenter", ColourSegmenter)
