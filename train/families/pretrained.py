"""The ImageNet weights that runs start from. All are timm's, so that they come from one host."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from teachcam.errors import UserError
from teachcam.runs.events import Event, Message
from teachcam.runs.folder import DEFAULT_ARCH, RunOptions

MOBILENET_V4 = "mobilenetv4_conv_small.e2400_r224_in1k"
MOBILENET_V3 = "mobilenetv3_large_100.ra_in1k"
VGG16 = "vgg16.tv_in1k"
_BACKBONES = {DEFAULT_ARCH: MOBILENET_V4, "two-head": VGG16, "ssd": MOBILENET_V3, "faster-rcnn": MOBILENET_V3}


@contextmanager
def downloading(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's client raises many kinds
        raise UserError(
            f"timm/{name}: could not be downloaded from huggingface.co ({type(error).__name__}). "
            "The default --arch and --base need no network."
        ) from None


def fetch_weights(options: RunOptions, report: Callable[[Event], None]) -> float:
    """Download what the run needs and lacks, and return the seconds taken, which `--minutes` does not count."""
    if options.base != "imagenet" or options.arch not in _BACKBONES:
        return 0
    import huggingface_hub

    name, started = _BACKBONES[options.arch], time.monotonic()
    if not isinstance(huggingface_hub.try_to_load_from_cache(f"timm/{name}", "model.safetensors"), str):
        report(Message(f"Downloading timm/{name} from huggingface.co, once."))
        with downloading(name):
            huggingface_hub.hf_hub_download(f"timm/{name}", "model.safetensors")
    return time.monotonic() - started
