"""A YAML file that a person wrote, read so that each mistake can be named with its line.

Every value is text until it is asked for as something else, so ON and no stay words, and 010 is ten.
"""

import difflib
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from teachcam.errors import UserError
from teachcam.system.addresses import redact
from teachcam.system.text import read_text

MAX_BYTES = 500_000
MAX_DEPTH = 20
CURLY_QUOTES = "“”„‘’"
_PLAIN_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "seq", "map")}
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Mistake(UserError):
    def __init__(self, path: Path, line: int, message: str) -> None:
        """`line` counts from zero."""
        super().__init__(f"{path}, line {line + 1}: {message}")


@dataclass(frozen=True)
class Node:
    """An alias is followed only when it is asked for, so a reader that limits each list also limits aliases."""

    path: Path
    title: str  # what a message calls it
    _node: yaml.Node
    _line: int

    @property
    def is_mapping(self) -> bool:
        return isinstance(self._node, yaml.MappingNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self._node, yaml.SequenceNode)

    @property
    def _is_blank(self) -> bool:
        return isinstance(self._node, yaml.ScalarNode) and not (self._node.value or self._node.style)

    def mistake(self, message: str) -> Mistake:
        return Mistake(self.path, self._line, message)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """A UserError inside gets this line, unless it has one."""
        try:
            yield
        except Mistake:
            raise
        except UserError as error:
            raise self.mistake(str(error)) from None

    def fields(self, known: Collection[str] | None = None, needed: Collection[str] = ()) -> dict[str, "Node"]:
        if not (self.is_mapping or self._is_blank):
            example = f"{{{next(iter(known or ['name']))}: …}}"
            raise self.mistake(f"{self.title} needs keys and values, as in {example}, with a space after each colon.")
        fields: dict[str, Node] = {}
        for key_node, value_node in self._node.value:
            key = self._child("A key", key_node)
            name = key.text()
            value = self._child(f'"{name}"', value_node, key_node)
            if known is not None and name not in known:
                raise key.mistake(self._unknown(name, known, value._is_blank))
            if fields.setdefault(name, value) is not value:
                raise key.mistake(f'"{name}" stands here twice. The first is on line {fields[name]._line + 1}.')
        if missing := [name for name in needed if name not in fields]:
            raise self.mistake(f'{self.title} needs "{missing[0]}".')
        return fields

    def items(self, title: str, most: int) -> list["Node"]:
        if not (self.is_list or self._is_blank):
            raise self.mistake(f"{self.title} needs a list: in [ ], or with a dash and a space before each entry.")
        if len(self._node.value) > most:
            raise self.mistake(f"{self.title} can have at most {most} entries.")
        return [self._child(title, node) for node in self._node.value]

    def text(self) -> str:
        if not isinstance(self._node, yaml.ScalarNode):
            raise self.mistake(f"{self.title} needs one value. Put a text in quotes if it starts with [ or {{.")
        text = self._node.value
        if self._is_blank:
            raise self.mistake(f"{self.title} has no value. Put a text in quotes if it starts with #.")
        if not self._node.style and text[0] in CURLY_QUOTES and text[-1] in CURLY_QUOTES:
            raise self.mistake(f'{self.title} is in curly quotes. Use straight ones, as in "ON".')
        return text.rstrip("\n") if self._node.style in ("|", ">") else text

    def choice(self, choices: Collection[str]) -> str:
        if (word := self.text().lower()) not in choices:
            raise self.mistake(f'{self.title} can be {", ".join(choices)}, and not "{_shown(self.text())}".')
        return word

    def switch(self) -> bool:
        return _SWITCHES[self.choice(_SWITCHES)]

    def number(self, most: float, meaning: str) -> float:
        text = self.text()
        if not (re.fullmatch(r"\+?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?", text) and float(text) <= most):
            raise self.mistake(f'{self.title} is {meaning} from 0 to {most}, and not "{_shown(text)}".')
        return float(text)

    def whole_number(self, most: int) -> int:
        if not (number := self.number(most, "a whole number")).is_integer():
            raise self.mistake(f'{self.title} is a whole number, and not "{_shown(self.text())}".')
        return int(number)

    def _child(self, title: str, node: yaml.Node, key: yaml.Node | None = None) -> "Node":
        child = Node(self.path, title, node, (key or node).start_mark.line)
        if node.tag not in _PLAIN_TAGS:
            raise child.mistake(f"{title} starts with a !. Put such a text in quotes.")
        return child

    def _unknown(self, name: str, known: Collection[str], is_blank: bool) -> str:
        if close := difflib.get_close_matches(name.lower()[:100], known, 1):
            advice = f'Did you mean "{close[0]}"?'
        else:
            advice = f"It takes {', '.join(known)}."
        if is_blank:
            advice += " A colon needs a space after it, a text with a comma needs quotes, and a number a decimal point."
        return f'{self.title} has no key "{_shown(name)}". {advice}'


class _Composer(yaml.BaseLoader):
    _depth = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise yaml.MarkedYAMLError(problem=f"over {MAX_DEPTH} levels deep", problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


def read_yaml(path: Path) -> Node:
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path}: larger than {MAX_BYTES // 1000} kB")
    text = read_text(path)
    try:
        root = yaml.compose(text, _Composer)
    except yaml.MarkedYAMLError as error:
        raise Mistake(path, *_syntax_mistake(error, text)) from None
    except yaml.reader.ReaderError as error:
        raise Mistake(path, text.count("\n", 0, error.position), "This holds a character that is not text.") from None
    except (ValueError, OverflowError):
        raise UserError(f"{path}: a \\U in double quotes names no character. Use single quotes.") from None
    if root is None:
        raise Mistake(path, 0, "The file is empty.")
    return Node(path, "The file", root, root.start_mark.line)


def _syntax_mistake(error: yaml.MarkedYAMLError, text: str) -> tuple[int, str]:
    """PyYAML's own message would quote the line, which may hold a password."""
    problem, context = error.problem or "", error.context or ""
    line = error.problem_mark.line if error.problem_mark else 0
    if "'\\t'" in problem:
        return line, "This has a tab, where YAML takes only spaces."
    if space := re.search(r"(^ *|[:,-])\xa0", text, re.MULTILINE):
        return text.count("\n", 0, space.end()), "This has a no-break space, as web pages do. Type a plain one."
    if "double-quoted" in context and "escape" in problem:
        return line, "A backslash in double quotes starts a code. Use single quotes."
    # A bracket or quote that is left open is noticed only further down.
    if error.context_mark and error.context_mark.line != line and re.search("flow [ms]|quoted|simple key", context):
        return error.context_mark.line, f"What starts here is not complete by line {line + 1} ({problem})."
    return line, f"This is not valid YAML ({problem}). Check its indentation, brackets and quotes."


def _shown(text: str) -> str:
    return repr(redact(text)[:60])[1:-1]
