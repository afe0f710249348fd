"""Bringing what earlier releases saved up to today's formats, in memory. Readers call these, and know only today's."""

import re
from pathlib import Path
from typing import Any

_DATE = re.compile(r"\d{4}-\d\d-\d\d-\d{4}(-\d+)?")


def notes_file(dataset: Path) -> Path:
    """Where a dataset's notes lay in version 1, with the same fields. The next edit moves them."""
    return dataset / ".teachcam" / "workspace.json"


def run_options(saved: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Version 1 kept two-head's options for every family, and not its own place, which lay in its dataset."""
    if saved["format_version"] != 1:
        return saved
    options = dict(saved["options"])
    two_head = options.pop("two_head", {})
    options["family_options"] = two_head if options.get("arch") == "two-head" else {}
    return {"folder": Path(options["datasets"][0], "runs", folder.name), "options": options}


def run_metrics(saved: dict[str, Any]) -> dict[str, Any]:
    """Runs of version 1 were not tried away from their own pictures, and have no verdict.

    Those of version 2 were compared with no other model, and their best verdict claimed more than was measured.
    """
    saved = {"travel": {}, "verdict": None, "comparison": None, "learned_after_scoring": False} | saved
    if saved["verdict"] and saved["verdict"]["headline"].startswith("Ready to try anywhere"):
        headline = f"It found {saved['recall']:.0%} of the objects in your held-out pictures."
        saved["verdict"] = saved["verdict"] | {"headline": headline}
    return saved


def run_name(folder: Path) -> str:
    """The window named runs of version 1 by their date alone, which does not say what they know."""
    return f"{folder.parent.parent.name} ({folder.name})" if _DATE.fullmatch(folder.name) else folder.name
