"""macOS' question whether the camera may be used. OpenCV asks it, but fails without waiting for the answer."""

import threading

from teachcam.live.sources.base import SourceError

SETTINGS = "System Settings > Privacy & Security > Camera"
ANSWER_SECONDS = 120
POLL_SECONDS = 0.1


def require_camera_permission(stopping: threading.Event) -> None:
    import AVFoundation

    device, video = AVFoundation.AVCaptureDevice, AVFoundation.AVMediaTypeVideo

    def is_open_question() -> bool:
        return device.authorizationStatusForMediaType_(video) == AVFoundation.AVAuthorizationStatusNotDetermined

    if is_open_question():
        device.requestAccessForMediaType_completionHandler_(video, lambda granted: None)
    for _ in range(round(ANSWER_SECONDS / POLL_SECONDS)):
        if not is_open_question() or stopping.wait(POLL_SECONDS):
            break
        AVFoundation.NSRunLoop.currentRunLoop().runUntilDate_(AVFoundation.NSDate.date())  # lets the prompt show
    if is_open_question():
        raise SourceError("macOS asked whether the camera may be used, and got no answer.")
    if device.authorizationStatusForMediaType_(video) != AVFoundation.AVAuthorizationStatusAuthorized:
        raise SourceError(f"The camera is not permitted. In {SETTINGS}, allow teachcam, or the terminal that runs it.")
