"""Command lines that may hold a stream's URL."""

import argparse
from collections.abc import Sequence

from teachcam.live.sources.base import without_password


def add_certificate_option(parser: argparse.ArgumentParser) -> None:
    meaning = "accept whatever certificate the --source URL shows, as for your own camera's self-signed one"
    parser.add_argument("--trust-certificate", action="store_true", help=meaning)


def parse_discreetly(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> argparse.Namespace:
    """argparse would repeat a misplaced URL, password and all."""
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:
        parser.error(f"unknown command or option: {without_password(unknown[0])}")
    return arguments
