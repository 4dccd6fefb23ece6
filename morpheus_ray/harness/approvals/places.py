"""Where the agent may write without asking."""

from __future__ import annotations

import functools
import hashlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

from morpheus_ray.bundled import PACKAGE
from morpheus_ray.home_paths import expanded

# What other programs, or this one, run or obey as soon as they are started in the project.
IN_PROJECT = (".morpheus", ".env", ".mcp.json", ".claude", ".codex", ".vscode", ".husky", ".githooks")
IN_GIT = ("config", "config.worktree", "hooks", "commondir")
IN_HOME = """.bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin
.gitconfig .ssh .config .local bin Library"""
ON_PATH = ("bwrap", "bash", "git", "sudo")
SECRETS = ("daemon.json", ".env", "config.json")


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def within(path: Path, folder: Path) -> bool:
    """Whatever the case of its letters, since many file systems ignore it."""
    return Path(str(path).casefold()).is_relative_to(str(folder).casefold())


class Places:
    def __init__(self, project: Path, home: Path) -> None:
        self.project, self.home = real(project), real(home)
        self._temp: Path | None = None

    @property
    def temp(self) -> Path:
        """The conversation's own. Its name is short, because programs put sockets below it."""
        if self._temp is None or not self._temp.is_dir():
            self._temp = real(Path(tempfile.mkdtemp(prefix="mr-")))
        return self._temp

    @property
    def cache(self) -> Path:
        """Stands in for the user's caches, whose content other projects would run."""
        return self.home / "cache" / hashlib.sha256(os.fsencode(self.project)).hexdigest()[:16]

    def close(self) -> None:
        if self._temp:
            shutil.rmtree(self._temp, ignore_errors=True)

    def locate(self, name: str) -> Path:
        """A relative name is in the project, and nowhere else."""
        if name.startswith("$TMPDIR/"):
            return self.temp / name.removeprefix("$TMPDIR/")
        return self.project / expanded(name)

    def is_secret(self, path: Path) -> bool:
        """The daemon's token would let its reader approve anything."""
        return any(within(real(path), real(self.home / name)) for name in SECRETS)

    def objection(self, path: Path) -> str | None:
        """Why writing there needs approval."""
        target = real(path)
        if self._temp and target.is_relative_to(self._temp):
            return None
        if not target.is_relative_to(self.project):
            return f"writes to {target}, outside the project"
        in_git = ".git" in (part.casefold() for part in target.relative_to(self.project).parts)
        if in_git or any(within(target, real(each)) for each in self.protected()):
            return f"changes {target}, which programs outside the sandbox run or obey"
        return None

    @functools.cached_property
    def git_folders(self) -> list[Path]:
        """Those of the project's repository. For a subfolder or a linked work tree they lie outside it."""
        marks = (folder / ".git" for folder in (self.project, *self.project.parents))
        folder = next((mark for mark in marks if mark.exists()), None)
        try:
            if folder and folder.is_file():
                folder = folder.parent / os.fsdecode(folder.read_bytes()).removeprefix("gitdir:").strip()
            if folder is None or not (folder / "HEAD").is_file():
                return []
            common = folder / "commondir"
            shared = [folder / os.fsdecode(common.read_bytes()).strip()] if common.is_file() else []
            return [real(each) for each in (*shared, folder) if (each / "HEAD").is_file()]
        except (OSError, ValueError):
            return []

    def repositories(self) -> list[Path]:
        tops = dict.fromkeys([*self.git_folders, self.project / ".git"])
        heads = (head for top in tops for below in ("modules/*", "modules/*/*", "worktrees/*")
                 for head in top.glob(f"{below}/HEAD"))  # fmt: skip
        return [*tops, *(head.parent for head in heads if head.parent.name != "logs")]

    def protected(self) -> list[Path]:
        """What needs approval although it lies where the agent may write. Not all of them exist."""
        found = [self.project / name for name in IN_PROJECT]
        found += [folder / name for folder in self.repositories() for name in IN_GIT]
        if not (mark := self.project / ".git").is_dir() or mark.is_symlink():
            found.append(mark)
        others = [self.home, real(PACKAGE), real(Path(sys.prefix)), real(Path(sys.base_prefix))]
        others += [real(self.project / folder) / name for folder in os.get_exec_path() for name in ON_PATH]
        if (user := real(Path.home())).is_relative_to(self.project):
            others += [*(user / name for name in IN_HOME.split()), *user.glob(".*")]
        return [*found, *(path for path in others if path.is_relative_to(self.project))]
