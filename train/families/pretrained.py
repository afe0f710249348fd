"""Downloading the ImageNet weights that runs start from. All are timm's, so that they come from one host."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from teachcam.errors import UserError
from teachcam.runs.events import Event, Message
from teachcam.runs.options import RunOptions


@contextmanager
def downloading(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's client raises many kinds
        raise UserError(
            f"timm/{name}: could not be downloaded from huggingface.co ({type(error).__name__}). "
            "The default --arch and --base need no network."
        ) from None


def fetch_weights(options: RunOptions, report: Callable[[Event], None]) -> None:
    """Download what the run needs and lacks."""
    if options.base != "imagenet" or not (name := options.family.weights):
        return
    import huggingface_hub

    if not isinstance(huggingface_hub.try_to_load_from_cache(f"timm/{name}", "model.safetensors"), str):
        report(Message(f"Downloading timm/{name} from huggingface.co, once."))
        with downloading(name):
            huggingface_hub.hf_hub_download(f"timm/{name}", "model.safetensors")
