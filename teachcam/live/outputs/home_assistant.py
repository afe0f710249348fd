"""The messages from which Home Assistant makes a device with sensors, with nothing to set up there."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any

from teachcam.live.events import KINDS, Count

DISCOVERY_TOPIC = "homeassistant"


def plain_id(*names: str) -> str:
    """Safe in a topic and in a template, whatever the names hold. The digest keeps different names apart."""
    words = re.findall(r"[a-z0-9]+", " ".join(names).lower())
    return "_".join([*(word[:20] for word in words[:6]), hashlib.sha256(json.dumps(names).encode()).hexdigest()[:8]])


def count_id(count: Count) -> str:
    return plain_id(count.where, count.label, count.direction)


def discovery(topic: str, counts: Iterable[Count]) -> dict[str, dict[str, Any]]:
    """Each entity's description, by the topic on which it is announced."""
    device = plain_id(topic)

    def entity(component: str, key: str, needs: Iterable[str], **details: Any) -> dict[str, dict[str, Any]]:
        shared = {
            "unique_id": f"{device}_{key}",
            "availability": [{"topic": f"{topic}/{need}"} for need in needs],
            "availability_mode": "all",
            "device": {"identifiers": [device], "name": topic, "model": "teachcam"},
        }
        return {f"{DISCOVERY_TOPIC}/{component}/{device}/{key}/config": shared | details}

    entities = entity(
        "event",
        "events",
        ["status"],
        name="Events",
        state_topic=f"{topic}/events",
        event_types=KINDS,
        value_template="{{ dict(value_json, event_type=value_json.event) | tojson }}",
    )
    entities |= entity(
        "binary_sensor",
        "camera",
        ["status"],
        name="Camera",
        device_class="connectivity",
        state_topic=f"{topic}/camera",
        payload_on="online",
        payload_off="offline",
    )
    for count in counts:
        for figure in ("total",) if count.now is None else ("now", "total", "exits"):
            entities |= entity(
                "sensor",
                f"{count_id(count)}_{figure}",
                ["status", "camera"],
                name=" ".join(filter(None, (count.where, count.label, count.direction, figure))),
                state_topic=f"{topic}/counts",
                state_class="measurement" if figure == "now" else "total_increasing",
                value_template=f"{{{{ value_json.get('{count_id(count)}', {{}}).get('{figure}', 0) }}}}",
            )
    return entities
