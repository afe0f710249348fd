"""The manual's commands run, and its links and options exist."""

import json
import re
import shlex
import sys
import tomllib
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

import teachcam
from app.shell.manual import PAGES
from app.shell.manual_search import anchor_of, sections_of
from teachcam import cli
from teachcam.synthesis.cube.scenes import random_room
from tests import command_page, support, toys

ROOT = Path(__file__).parents[1]
DOCS, README = ROOT / "docs", ROOT / "README.md"
DOCUMENTS = [*sorted(DOCS.rglob("*.md")), README, ROOT / "CHANGELOG.md"]
DOCUMENTS += [ROOT / "datasets" / "README.md", ROOT / "weights" / "README.md"]
SOURCES = ("app", "teachcam", "train", "benchmarks", "examples", "packaging")
USERS_PAGES = [page for page in PAGES if page not in ("performance.md", "development.md")]
TAKES_MINUTES = {"finetune", "compare"}

parser_of = cache(command_page.parser_of)
every_document = pytest.mark.parametrize("page", DOCUMENTS, ids=lambda page: page.relative_to(ROOT).as_posix())


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def shell_lines(page):
    return [line for block in blocks(page, "sh") for line in block.splitlines()]


def commands(page):
    """Each is a command's name, or None for the window, and its arguments."""
    lines = [shlex.split(line)[1:] for line in shell_lines(page) if line.split()[0] == "teachcam"]
    return [(words[0], words[1:]) if words and words[0] in cli.COMMANDS else (None, words) for words in lines]


@every_document
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^#)]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.is_file(), name
        assert not anchor or anchor in [anchor_of(part.heading) for part in sections_of(target)], f"{name}#{anchor}"


def test_every_page_and_picture_can_be_reached():
    assert set(PAGES) == {page.name for page in DOCS.glob("*.md")}
    assert re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", README.read_text("utf-8"), re.MULTILINE) == list(PAGES)
    texts = "".join(page.read_text("utf-8") for page in DOCUMENTS)
    assert not [file for file in DOCS.glob("*/*") if f"{file.parent.name}/{file.name})" not in texts]


def test_the_pages_that_the_code_names_exist():
    texts = "".join(file.read_text("utf-8") for folder in SOURCES for file in (ROOT / folder).rglob("*.py"))
    named = set(re.findall(r"\b(?:docs|weights)/[\w/]+\.md", texts))
    assert named and not [name for name in named if not (ROOT / name).is_file()]


def test_the_page_of_commands_is_up_to_date():
    assert command_page.PAGE.read_text("utf-8") == command_page.fresh_page(), "run python -m tests.command_page"


def test_every_option_that_the_users_pages_name_exists():
    actions = [action for name in [None, *cli.COMMANDS] for action in command_page.arguments_of(parser_of(name))]
    named = set(re.findall(r"`(--[\w-]+)", "".join((DOCS / page).read_text("utf-8") for page in USERS_PAGES)))
    assert named - {option for action in actions for option in action.option_strings} == {"--help"}


@every_document
def test_commands_parse_and_suit_every_shell(page):
    for name, arguments in commands(page):
        parser_of(name).parse_args(arguments)
    assert not [line for line in shell_lines(page) if re.search("&&|;| #", line)]


def test_ci_runs_the_readmes_test_command():
    install, test = blocks(README, "sh")[1].splitlines()
    lines = [line.strip() for line in (ROOT / ".ci" / "run").read_text("utf-8").splitlines()]
    assert install in lines and test in [line.partition(" --may-lack")[0] for line in lines]


def test_the_changelog_begins_with_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert sections_of(ROOT / "CHANGELOG.md")[1].heading == version


def put_the_manuals_files(folder):
    rng, sprites = np.random.default_rng(0), {"mug": toys.toy(1)}
    for dataset, count in {"mugs": 4, "elsewhere": 2}.items():
        for number in range(count):
            picture, boxes = toys.placed(random_room(rng, 480, 360), sprites, [("mug", 200 + 20 * number, 180, 140)])
            support.put_labelled(folder / dataset / f"{number}.jpg", boxes, picture)
    support.put(folder / "desk.jpg", picture)
    support.write_video(folder / "desk.mp4", [picture] * 5)
    support.put(folder / "rules.yaml", blocks(DOCS / "formats.md", "yaml")[0])


def test_the_manuals_commands_and_programs_run(home, monkeypatch, capfd):
    """A short video stands in for the camera. What needs a network or minutes is only parsed, above."""
    put_the_manuals_files(home)
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")  # so that it is put back, as a command sets it
    pages = sorted((DOCS / page for page in PAGES), key=lambda page: page.name != "datasets.md")  # it makes the model
    for name, arguments in (command for page in pages for command in commands(page)):
        if name in TAKES_MINUTES or any("://" in argument for argument in arguments):
            continue
        if name is None:
            assert support.teachcam(*arguments, "--source", "desk.mp4", "--duration", 0.1).returncode == 0
        else:
            source = ["--source", "desk.mp4"] if name == "watch" else []
            monkeypatch.setattr(sys, "argv", ["teachcam", name, *arguments, *source])
            assert cli.main() == 0, sys.argv
    made = ("runs/mugs/report.html", "mugs-yolo/data.yaml", "counts.csv", "door.sqlite", "exported")
    assert all((home / name).exists() for name in made)

    printed = [json.loads(line) for line in capfd.readouterr().out.splitlines() if line.startswith("{")]
    assert json.loads(blocks(DOCS / "formats.md", "json")[0]).keys() in [line.keys() for line in printed]

    watch_video = partial(teachcam.watch, "desk.mp4")
    monkeypatch.setattr(teachcam, "watch", lambda _camera, **options: watch_video(**options))
    for program in blocks(DOCS / "python.md", "python"):
        exec(program, {})
    assert "['mug'] ['appear']" in capfd.readouterr().out
