"""A fake 720p camera that plays a video, and an environment that leaves the user's settings alone."""

import itertools

from teachcam.live.sources.video import read_video
from tests import fakecam


def camera_playing(video, scratch):
    """A tall video is cropped to 16:9, and not squeezed."""
    pictures = [frame.picture for frame in itertools.islice(read_video(video), 300)]
    height, width = pictures[0].shape[:2]
    rows = min(height, width * 9 // 16)
    top = (height - rows) // 6
    camera = fakecam.FakeCamera(scratch / "cameras" / "video0").fill(
        [picture[top : top + rows] for picture in pictures]
    )
    env = fakecam.environment(fakecam.build(scratch), scratch / "cameras") | {"XDG_CONFIG_HOME": str(scratch)}
    return camera, env
