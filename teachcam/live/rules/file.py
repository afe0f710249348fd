"""The rules file. The window keeps its own rules in the same form."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import yaml

from teachcam.errors import UserError
from teachcam.live.actions import (
    DEFAULT_BAUD,
    MAX_BAUD,
    Action,
    CallWebhook,
    Notify,
    PlaySound,
    Publish,
    SaveClip,
    SaveSnapshot,
    SendLine,
)
from teachcam.live.events import NEEDED_REGIONS, OBJECT_KINDS, Kind
from teachcam.live.regions import MAX_CORNERS, Line, Zone, distinct
from teachcam.live.rules.rule import (
    MAX_ACTIONS,
    MAX_COUNT,
    MAX_RULES,
    MAX_SECONDS,
    CameraLost,
    Condition,
    Happens,
    Misfit,
    Numbers,
    Rule,
    require_fit,
)
from teachcam.system.yaml_nodes import CURLY_QUOTES, Node, read_yaml

FORMAT_VERSION = 1
_BOUNDS = ("count", "at_least", "at_most")
_KEYS_BESIDE = {"event": ("label", "where", "direction"), "camera": ("for",), "count": ("label", "where", "for")}
_KEYS_BESIDE |= dict.fromkeys(_BOUNDS[1:], (*_BOUNDS[1:], *_KEYS_BESIDE["count"]))
_WHEN_KEYS = ("label", "where", *_BOUNDS, "for", "event", "direction", "camera")
_REGION_KEYS: dict[str, type[Zone | Line]] = {"zones": Zone, "lines": Line}


@dataclass(frozen=True)
class RulesFile:
    rules: tuple[Rule, ...] = ()
    regions: tuple[Zone | Line, ...] = ()
    mirror: bool = False


@dataclass(frozen=True)
class Setting:
    """Where the rules are about to run."""

    names: Sequence[str]
    hidden: frozenset[str] = frozenset()
    regions: tuple[Zone | Line, ...] = ()  # beside the file's own
    has_broker: bool = False


def read_rules(path: Path, setting: Setting | None = None) -> RulesFile:
    """With a `setting`, a rule that could not run there is a mistake too, and webhooks' variables are looked up."""
    root = read_yaml(path)
    version = root.fields().get("version")
    if version and version.whole_number(10**6) != FORMAT_VERSION:
        raise version.mistake(f"This teachcam reads rules of version {FORMAT_VERSION}. The file may be a newer one's.")
    top = root.fields(("rules", "zones", "lines", "mirror", "version"), needed=["rules"])
    regions = setting.regions if setting else ()
    for key, kind in _REGION_KEYS.items():
        for name, node in top[key].fields().items() if key in top else ():
            with node.blamed():
                regions = distinct(dict.fromkeys([*regions, _region(kind, name, node)]))
    setting = setting and Setting(setting.names, setting.hidden, regions, setting.has_broker)
    rules: dict[str, Rule] = {}
    for node in top["rules"].items("A rule", MAX_RULES):
        rule = _rule(node, setting)
        if rules.setdefault(rule.name, rule) is not rule:
            raise node.fields()["name"].mistake(f'Two rules are called "{rule.name}". Give each its own name.')
    return RulesFile(tuple(rules.values()), regions, "mirror" in top and top["mirror"].switch())


def _region(kind: type[Zone | Line], name: str, node: Node) -> Zone | Line:
    if not node.is_list:
        return kind.parse(f"{name}={node.text()}")
    parts = node.items("A position", 2 * MAX_CORNERS)
    numbers = [number for part in parts for number in (part.items(part.title, 2) if part.is_list else [part])]
    if len(numbers) % 2:
        raise node.mistake(f"{node.title} needs an x and a y for each point.")
    fractions = [number.number(1, "a fraction of the frame,") for number in numbers]
    return kind(name, tuple(zip(fractions[::2], fractions[1::2], strict=True)))


def _rule(node: Node, setting: Setting | None) -> Rule:
    fields = node.fields(("name", "when", "do", "rest", "enabled"), needed=("name", "when"))
    is_enabled = "enabled" not in fields or fields["enabled"].switch()
    setting, when = setting if is_enabled else None, _condition(fields["when"])
    if setting:
        try:
            require_fit(when, setting.names, setting.hidden, setting.regions)
        except Misfit as misfit:
            raise fields["when"].fields().get(misfit.key, fields["when"]).mistake(str(misfit)) from None
    do = fields.get("do")
    steps = [] if do is None else [do] if do.is_mapping else do.items("An action", MAX_ACTIONS)
    actions = tuple(_action(*entry, setting) for step in steps for entry in step.fields(_ACTIONS).items())
    with fields["name"].blamed():
        return Rule(fields["name"].text(), when, actions, _seconds(fields.get("rest")), is_enabled)


def _seconds(node: Node | None) -> float:
    return node.number(MAX_SECONDS, "a number of seconds") if node else 0.0


def _condition(node: Node) -> Condition:
    fields = node.fields(_WHEN_KEYS)
    lead = next((key for key in _KEYS_BESIDE if key in fields), None)
    if lead is None:
        raise node.mistake(f'"when" needs one of {", ".join(_KEYS_BESIDE)}.')
    if stray := next((key for key in fields if key not in (lead, *_KEYS_BESIDE[lead])), None):
        raise fields[stray].mistake(f'"{stray}" does not go with "{lead}".')
    label, where = (fields[key].text() if key in fields else "" for key in ("label", "where"))
    if lead == "camera":
        fields[lead].choice(["lost"])
        return CameraLost(_seconds(fields.get("for")))
    if lead == "event":
        kind = cast(Kind, fields[lead].choice(OBJECT_KINDS))
        if where and kind not in NEEDED_REGIONS:
            raise fields["where"].mistake(f'"{kind}" is for the whole picture. A zone has "enter" and "exit".')
        if "direction" in fields and kind != "cross":
            raise fields["direction"].mistake('"direction" goes only with "event: cross".')
        direction = fields["direction"].choice(("left", "right", "up", "down")) if "direction" in fields else ""
        return Happens(kind, label, where, direction)
    bounds = {key: fields[key].whole_number(MAX_COUNT) for key in _BOUNDS if key in fields}
    least, most = bounds.get("count", bounds.get("at_least", 0)), bounds.get("count", bounds.get("at_most"))
    if most is not None and most < least:
        raise fields["at_most"].mistake(f"No count is at least {least} and at most {most}.")
    return Numbers(least, most, label, where, _seconds(fields.get("for")))


def _action(key: str, node: Node, setting: Setting | None) -> Action:
    with node.blamed():
        action = _ACTIONS[key](node)
        if setting and isinstance(action, Publish) and not setting.has_broker:
            raise UserError('"mqtt" needs a broker. Name one with the option --mqtt of teachcam watch.')
        if setting and isinstance(action, CallWebhook) and action.variable:
            if not (url := os.environ.get(action.variable)):
                raise UserError(f"Put this webhook's address in the environment variable {action.variable}.")
            return CallWebhook(url, action.variable)
    return action


def _folder(node: Node) -> Path:
    if re.search(r"[\x00-\x1f\x85\u2028\u2029]", text := node.text()):  # what \new, \Logs and \Pictures become
        raise node.mistake("This folder holds a line break or a tab. With backslashes, use single quotes.")
    return node.path.absolute().parent / os.path.expanduser(text)  # noqa: PTH111 (Path's fails on ~draft)


def _webhook(node: Node) -> CallWebhook:
    text = node.text()
    return CallWebhook("", text[1:]) if text.startswith("$") else CallWebhook(text)


def _publish(node: Node) -> Publish:
    fields = node.fields(keys := ("topic", "message"), needed=keys)
    return Publish(fields["topic"].text(), fields["message"].text())


def _send_line(node: Node) -> SendLine:
    fields = node.fields(("port", "line", "baud"), needed=("port", "line"))
    baud = fields["baud"].whole_number(MAX_BAUD) if "baud" in fields else DEFAULT_BAUD
    return SendLine(fields["port"].text(), fields["line"].text().removesuffix("\n"), baud)


_ACTIONS: dict[str, Callable[[Node], Action]] = {
    PlaySound.key: lambda node: PlaySound(node.text().lower()),
    Notify.key: lambda node: Notify(node.text()),
    SaveSnapshot.key: lambda node: SaveSnapshot(_folder(node)),
    SaveClip.key: lambda node: SaveClip(_folder(node)),
    CallWebhook.key: _webhook,
    Publish.key: _publish,
    SendLine.key: _send_line,
}


def rules_text(content: RulesFile, folder: Path) -> str:
    """For a file in `folder`. It holds no secret address."""
    top: dict[str, Any] = {"version": FORMAT_VERSION, "mirror": content.mirror}
    for key, kind in _REGION_KEYS.items():
        regions = [region for region in content.regions if isinstance(region, kind)]
        top[key] = {region.name: [_short(n) for point in region.points for n in point] for region in regions}
    top = _given(top) | {"rules": [_rule_entry(rule, folder.absolute()) for rule in content.rules]}
    return yaml.dump(top, Dumper=_Dumper, allow_unicode=True, sort_keys=False, default_flow_style=None, width=120)


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Quoted where the reader would otherwise take it for a mistake, or a line break be lost."""
        needs_quotes = not data.isprintable() or data.startswith(tuple(CURLY_QUOTES))
        return self.represent_scalar("tag:yaml.org,2002:str", data, '"' if needs_quotes else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def _short(number: float) -> float:
    return int(number) if number == int(number) else number


def _given(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if value}


def _rule_entry(rule: Rule, folder: Path) -> dict[str, Any]:
    do = [{action.key: _action_entry(action, folder)} for action in rule.do]
    entry = _given({"name": rule.name, "when": _when_entry(rule.when), "rest": _short(rule.rest), "do": do})
    return entry if rule.is_enabled else entry | {"enabled": False}


def _when_entry(when: Condition) -> dict[str, Any]:
    if isinstance(when, Happens):
        return _given({"event": when.event, "label": when.label, "where": when.where, "direction": when.direction})
    lasting = _given({"for": _short(when.seconds)})
    if isinstance(when, CameraLost):
        return {"camera": "lost"} | lasting
    bounds = {"count": when.at_least} if when.at_least == when.at_most else {"at_least": when.at_least}
    if when.at_most is not None and when.at_most != when.at_least:
        bounds = _given(bounds) | {"at_most": when.at_most}
    return _given({"label": when.label, "where": when.where}) | bounds | lasting


def _action_entry(action: Action, folder: Path) -> object:
    match action:
        case PlaySound(text) | Notify(text):
            return text
        case SaveSnapshot(path) | SaveClip(path):
            is_inside = path.is_relative_to(folder) and not str(path.relative_to(folder)).startswith("~")
            return path.relative_to(folder).as_posix() if is_inside else str(path)
        case CallWebhook(url, variable):
            if not variable and action.is_secret:
                raise UserError("A webhook's secret address is written to no file.")
            return f"${variable}" if variable else url
        case Publish(topic, message):
            return {"topic": topic, "message": message}
        case SendLine(port, line, baud):
            return {"port": port, "line": line} | ({} if baud == DEFAULT_BAUD else {"baud": baud})
    raise TypeError(action)
