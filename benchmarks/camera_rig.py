"""A fake camera that plays a video, zones for it, and an environment that leaves the user's settings alone."""

import itertools

from teachcam.live.outputs.broker import PASSWORD_VARIABLE
from teachcam.live.sources.video import read_video
from tests import fakecam, mosquitto

REGIONS = [
    *("--zone", "left=0,0,0.5,1", "--zone", "middle=0.5,0.2,0.7,0.5,0.5,0.8,0.3,0.5"),
    *("--line", "across=0,0.5,1,0.5", "--line", "down=0.5,0,0.5,1"),
]


def camera_playing(video, scratch, modes=fakecam.MODES):
    """A tall video is cropped to 16:9, and not squeezed."""
    pictures = [frame.picture for frame in itertools.islice(read_video(video), 300)]
    height, width = pictures[0].shape[:2]
    rows = min(height, width * 9 // 16)
    top = (height - rows) // 6
    camera = fakecam.FakeCamera(scratch / "cameras" / "video0").fill(
        [picture[top : top + rows] for picture in pictures], modes
    )
    env = fakecam.environment(fakecam.build(scratch), scratch / "cameras")
    env |= {"XDG_CONFIG_HOME": str(scratch), "XDG_DATA_HOME": str(scratch / "data")}
    return camera, env | {PASSWORD_VARIABLE: mosquitto.PASSWORD}
