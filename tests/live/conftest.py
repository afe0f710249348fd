import pytest

from teachcam.live.outputs.broker import PASSWORD_VARIABLE
from tests import mosquitto
from tests.live.scenes import passing_cube
from tests.support import write_video


@pytest.fixture(scope="session")
def passing_video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "passing.mp4", passing_cube(), fps=10)


@pytest.fixture
def broker(tmp_path, monkeypatch):
    if not mosquitto.PROGRAM:
        pytest.skip("needs Mosquitto")
    monkeypatch.setenv(PASSWORD_VARIABLE, mosquitto.PASSWORD)
    with mosquitto.Mosquitto(tmp_path) as running:
        yield running
