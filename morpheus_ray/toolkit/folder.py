"""A run's folder, and the rule that no path leads out of it."""

from __future__ import annotations

from pathlib import Path

from morpheus_ray.toolkit.results import ToolError

NAMES_SHOWN = 40


class RunFolder:
    def __init__(self, root: Path, run_id: str | None = None) -> None:
        self.root = root.resolve()
        self.id = run_id or root.absolute().name

    def check_id(self, run_id: str | None) -> None:
        if run_id and run_id != self.id:
            raise ToolError(f"These tools work only on the run {self.id}. Leave run_id out.")

    def resolve(self, path: str) -> Path:
        """Where `path` really leads, after `..` and links. What lies outside is refused, existing or not."""
        try:
            resolved = (self.root / path.replace("\\", "/")).resolve()
            if resolved.is_relative_to(self.root):
                resolved.exists()  # Fails here, and not later, for a name that the system cannot hold.
                return resolved
        except (OSError, ValueError, RuntimeError):
            raise ToolError(f"{path[:200]!r} is not a usable path.") from None
        raise ToolError(f"{path[:200]!r} is outside the run folder. Give a path relative to it, such as paper.txt.")

    def file(self, path: str) -> Path:
        resolved = self.resolve(path)
        if resolved.is_file():
            return resolved
        folder = next(folder for folder in (resolved, *resolved.parents) if folder.is_dir())
        names = sorted(entry.name + "/" * entry.is_dir() for entry in folder.iterdir())
        listing = ", ".join(names[:NAMES_SHOWN]) + ", ..." * (len(names) > NAMES_SHOWN)
        place = "The run folder" if folder == self.root else self.relative(folder)
        raise ToolError(f"{path!r} is not a file. {place} holds: {listing or 'nothing'}")

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()
