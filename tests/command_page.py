"""Writes the options in docs/commands.md from the commands' own parsers. Run it as `python -m tests.command_page`."""

import argparse
import importlib
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from teachcam.cli import COMMANDS

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
END_OF_PREFACE = "-->\n"


class _Stop(BaseException):
    """Not an Exception, which a command would report as its failure."""


def parser_of(command):
    """`command` is None for the window. Each builds its parser as it starts, so it is stopped when it would parse."""
    main = importlib.import_module(COMMANDS[command][0] if command else "app.launch").main
    stop = patch.object(argparse.ArgumentParser, "parse_known_args", autospec=True, side_effect=_Stop)
    with stop as parse, suppress(_Stop):
        main([])
    return parse.call_args.args[0]


def arguments_of(parser):
    return [action for action in parser._actions if action.dest != "help"]  # argparse has no public list


def _spelling(action):
    value = action.metavar or ("|".join(action.choices) if action.choices else action.dest.upper())
    value = {0: "", "+": f"{value}...", "*": f"[{value}...]"}.get(action.nargs, value)
    return " ".join([*action.option_strings, value]).strip()


def _section(parser, described):
    """`described` holds the rows of the earlier sections, and gains these."""
    arguments = arguments_of(parser)
    needed = [action for action in arguments if not action.option_strings or action.required]
    usage = " ".join([parser.prog, *map(_spelling, needed)])
    rows, shared = [], []
    for action in filter(lambda action: action.help, arguments):
        spelling = _spelling(action).replace("|", "` or `")  # Qt shows the backslash of an escaped bar
        row = f"| `{spelling}` | {action.help % vars(action)} |"
        if row not in described or not action.option_strings:
            rows.append(row)
        else:
            shared.append(f"`{action.option_strings[0]}`")
    described.update(rows)
    summary = f"{parser.description} Type `{usage}`."
    summary += f"\nIt also takes {', '.join(shared)}." if shared else ""
    return "\n".join(["", f"## {parser.prog}", "", summary, "", "| Argument | Meaning |", "|---|---|", *rows, ""])


def fresh_page():
    preface, described = PAGE.read_text("utf-8").partition(END_OF_PREFACE)[0], set()
    return preface + END_OF_PREFACE + "".join(_section(parser_of(name), described) for name in [None, *COMMANDS])


if __name__ == "__main__":
    PAGE.write_text(fresh_page(), "utf-8", newline="\n")
