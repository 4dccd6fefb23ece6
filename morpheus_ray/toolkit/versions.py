"""Writing a model, and keeping every version of it."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

from morpheus_ray.toolkit.folder import RunFolder
from morpheus_ray.toolkit.results import ToolError, ToolResult
from morpheus_ray.toolkit.simulator import MODEL_FILE
from morpheus_ray.toolkit.validation import CheckedModel, CompactValidation

VERSIONS = "xml_versions"
HOST_FOLDERS = ("attempts", VERSIONS, "events", "export", "paper_pages", "sweeps", "supplements", "transcripts")


class WrittenModel(ToolResult):
    xml_path: str
    version_path: str
    validation: CompactValidation
    run_manifest_path: str = "run_manifest.json"
    message: str


class EditedModel(CheckedModel):
    xml_path: str
    version_path: str


class CapturedVersion(ToolResult):
    model_present: bool
    snapshot_created: bool
    current_model_sha256: str | None
    version_path: str | None
    xml_version_count: int
    reason: str


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def writable_model(run: RunFolder, file_name: str) -> Path:
    path = run.resolve(file_name)
    *folders, name = run.relative(path).split("/")
    if not re.fullmatch(r"\w[\w .+=-]*\.xml", name) or path.is_dir():
        raise ToolError(f"file_name must be a plain name that ends in .xml, such as {MODEL_FILE}.")
    # A folder with a dot in its name could take the place of a file that the host has yet to write.
    if (folders and folders[0].lower() in HOST_FOLDERS) or not all(re.fullmatch(r"[\w-]+", f) for f in folders):
        raise ToolError(f"A model cannot be written into {'/'.join(folders)}/. Use a name such as {MODEL_FILE}.")
    return path


def save_model(run: RunFolder, file_name: str, content: bytes) -> tuple[str, str]:
    """Returns the model's path and its version's."""
    path = writable_model(run, file_name)
    keep_version(run, path, unless=content)
    path.parent.mkdir(parents=True, exist_ok=True)
    version = add_version(run, content)
    path.write_bytes(content)
    return run.relative(path), run.relative(version)


def keep_version(run: RunFolder, path: Path, *, unless: bytes) -> None:
    """Before a model is replaced: someone may have changed it without these tools."""
    if path.is_file() and (content := path.read_bytes()) != unless:
        newest_first = (version for _, version in sorted(_versions(run).items(), reverse=True))
        if not any(version.read_bytes() == content for version in newest_first):
            add_version(run, content)


def add_version(run: RunFolder, content: bytes) -> Path:
    path = run.root / VERSIONS / f"model_v{max(_versions(run), default=0) + 1:03d}.xml"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


def read_final_model(run: RunFolder) -> bytes | None:
    path = run.resolve(MODEL_FILE)
    return path.read_bytes() if path.is_file() else None


def capture_version(run: RunFolder, reason: str) -> CapturedVersion:
    content, versions = read_final_model(run), _versions(run)
    latest = versions[max(versions)] if versions else None
    changed = content is not None and (latest is None or latest.read_bytes() != content)
    if content is not None and changed:
        latest = add_version(run, content)
    return CapturedVersion(
        model_present=content is not None,
        snapshot_created=changed,
        current_model_sha256=None if content is None else sha256(content),
        version_path=run.relative(latest) if latest else None,
        xml_version_count=len(versions) + changed,
        reason=reason,
    )


def _versions(run: RunFolder) -> dict[int, Path]:
    run.confine(VERSIONS)
    paths = (run.root / VERSIONS).glob("*.xml")
    return {int(match[1]): path for path in paths if (match := re.fullmatch(r"model_v(\d+)", path.stem))}
