"""The pages of the manual, their code blocks, and the commands in those."""

import itertools
import re
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
import typer.main

from morpheus_ray.cli.app import app

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [README, ROOT / "CHANGELOG.md", *MANUAL]
PROGRAM = typer.main.get_command(app)
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)

for_each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    file: str | None
    """Where the paragraph before it tells the reader to save it."""


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def blocks(page):
    text = page.read_text(encoding="utf-8")
    for fence in FENCE.finditer(text):
        paragraph = text[: fence.start()].rstrip().rpartition("\n\n")[2]
        file = re.search(r"[Ss]ave\s+this\s+as\s+`([^`]+)`", paragraph)
        yield Block(fence[2], textwrap.dedent(fence[3]), file and file[1])


def commands(block):
    """The words of each simple command. A redirection stays among them."""
    lines = block.text.replace("\\\n", " ").splitlines()
    if block.language not in ("sh", "bash"):
        lines = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
    pending = ""
    for line in lines:
        lexer = shlex.shlex(pending := f"{pending}\n{line}", posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            words, pending = list(lexer), ""
        except ValueError:  # The quotation goes on in the next line.
            continue
        parts = itertools.groupby(words, lambda word: word in ("|", "&", "&&", "||", ";"))
        yield from (list(part) for is_operator, part in parts if not is_operator)
    assert not pending


def our_arguments(words):
    """What follows `morpheus-ray`, wherever it is called in the command, or None."""
    words = list(itertools.takewhile(lambda word: word not in ("<", ">", ">>"), words))
    for index, word in enumerate(words):
        before, rest = words[:index], words[index + 1 :]
        if word in ("morpheus_ray.bench", "cluster/slurm.sbatch"):
            return ["run", *rest]
        if Path(word).name == "morpheus-ray" and (before in ([], ["uv", "run"]) or {*rest[:1]} & {*PROGRAM.commands}):
            return rest
    return None
