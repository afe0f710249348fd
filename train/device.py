"""Where training runs, and in which precision and layout."""

import warnings
from collections.abc import Callable

import torch

from teachcam.errors import UserError
from teachcam.runs.events import Event, Message


def choose_device(wanted: str | None, report: Callable[[Event], None]) -> str:
    """The fastest that works, unless one is `wanted`."""
    name = wanted and (f"cuda:{wanted}" if wanted.isdigit() else {"cuda": "cuda:0"}.get(wanted.lower(), wanted.lower()))
    if name == "cpu":
        return name
    accelerators = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if torch.backends.mps.is_available():
        accelerators.append("mps")
    if name and name not in accelerators:
        raise UserError(f"--device {wanted}: not on this machine, which has {', '.join([*accelerators, 'cpu'])}")
    for device in [name] if name else accelerators[:1]:
        if (fault := _fault_of(device)) is None:
            return device
        if name:
            raise UserError(f"--device {wanted}: it cannot be used ({fault}). Update its driver, or give --device cpu.")
        report(Message(f"The GPU cannot be used ({fault}), so this trains on the CPU.", is_warning=True))
    return "cpu"


def _fault_of(device: str) -> str | None:
    """A card is listed even when its driver is too old for torch, or torch too new for the card."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ones = torch.ones(1, 1, 3, 3, device=device)
            torch.conv2d(ones, ones).item()
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().partition("\n")[0][:200] or type(error).__name__
    return None


def memory_format(device: str) -> torch.memory_format:
    """Channels last is much faster on a CPU, and gives wrong numbers on Apple's GPUs."""
    return torch.channels_last if device == "cpu" else torch.contiguous_format


def has_bfloat16(device: str) -> bool:
    """Other processors emulate it, more slowly than they do float32. An older torch cannot say."""
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return device == "cpu" and bool(capabilities.get("avx512_bf16"))
