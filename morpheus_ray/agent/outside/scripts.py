"""The user's own scripts in an agent's command, which is typed in one folder and run in another."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path

from morpheus_ray.home_paths import expanded

_WORD = r"""(?:'[^']*'|"[^"$`\\]*"|[^\s'"$`\\;&|()<>*?{}#])+(?![^\s;&|()<>])"""
_INTERPRETER = r"(?:[\w./-]*/)?(?:python[\d.]*|sh|bash|zsh|node|perl|ruby|Rscript|julia)(?:[ \t]+-[BEIOeux]+)*[ \t]+"
_STARTED = re.compile(
    r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|"""  # What is quoted is an argument, and stays as it is.
    rf"(?:^|[;&|(\n])\s*(?:\w+=[^\s'\"]*[ \t]+)*(?P<interpreter>{_INTERPRETER})?(?P<word>{_WORD})",
    re.DOTALL,
)
_NOT_PLAIN = re.compile(r"(?:^|[\s;&|(])(?:cd|pushd)\s|<<|=\(|>[&|]/")
"""After these, a name may mean another folder's file, or be mere text."""


def with_full_paths(command: str, folder: Path) -> str:
    """Only what is started is rewritten: any other name, such as model.xml, may mean the workspace's file."""

    def spelt_out(match: re.Match[str]) -> str:
        script = _script(match)
        if script is None or script.is_absolute() or not os.path.isfile(full := folder / expanded(script)):  # noqa: PTH113
            return match[0]
        return match[0].removesuffix(match["word"]) + shlex.quote(os.path.normpath(full))

    return command if _NOT_PLAIN.search(command) else _STARTED.sub(spelt_out, command)


def scripts_of(command: str) -> list[str]:
    """The files that it starts by their full paths."""
    scripts = () if _NOT_PLAIN.search(command) else filter(None, map(_script, _STARTED.finditer(command)))
    return [str(script) for script in scripts if script.is_absolute() and os.path.isfile(script)]  # noqa: PTH113


def _script(match: re.Match[str]) -> Path | None:
    if match["word"] is None:
        return None
    word = "".join(shlex.split(match["word"]))
    is_file_name = match["interpreter"] or "/" in word  # The shell looks for any other on PATH.
    return Path(word) if is_file_name and not re.match(r"-|~[^/]", word) else None
