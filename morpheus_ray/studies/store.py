"""Keeping a sweep or fit in an object store as it goes. A store cannot append, so the journal goes there in parts.

Each part has the journal's heading and some of its lines. Now and then the whole journal replaces them all.
"""

from __future__ import annotations

import io
import secrets
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

from morpheus_ray.results.claims import Claim, InUse, claiming
from morpheus_ray.results.files import replacing
from morpheus_ray.results.locations import Remote, side_by_side
from morpheus_ray.results.status import Progress
from morpheus_ray.results.store import GATHER_AT_GROWTH
from morpheus_ray.studies.errors import StudyError
from morpheus_ray.studies.journal import JOURNAL_FILE, Heading, Journal, check_heading, open_journal

PARTS = "journal-parts"
SEND_EVERY_S = 3.0


@dataclass(frozen=True)
class Store:
    place: Remote
    command: Literal["sweep", "fit"]
    warn: Callable[[str], None]


@contextmanager
def open_stored_journal(folder: Path, heading: Heading, store: Store, *, restart: bool) -> Iterator[Journal]:
    """Works in `folder`. The other files that are written there meanwhile go to the store at the end."""
    place, command = store.place, store.command
    if not restart:  # before the claim, which would stop a driver that has the right model
        with suppress(FileNotFoundError), (place / JOURNAL_FILE).open("rb") as stored:
            check_heading(io.BufferedReader(cast(io.RawIOBase, stored)).readline(), heading, place)
    with ExitStack() as stack:
        try:
            claim = stack.enter_context(claiming(place, Progress(command=command), store.warn, take_over=True))
        except InUse as error:
            raise StudyError(str(error)) from None
        copy = _Copy(claim, place, folder / JOURNAL_FILE)
        if not restart:
            copy.fetch()
        journal = stack.enter_context(open_journal(folder, heading, restart=restart))
        is_finished, earlier = False, _results_in(folder)
        claim.report = lambda: Progress(command=command, is_finished=is_finished, jobs={"finished": len(journal)})
        copy.gather()
        try:
            with copy.following(journal):
                yield journal
        finally:
            copy.gather()
            claim.put({place / file.name: file for file, _ in _results_in(folder) - earlier})
        is_finished = True


class _Copy:
    """The store's copy of a local journal."""

    def __init__(self, claim: Claim, place: Remote, file: Path) -> None:
        self._claim, self._file = claim, file
        self._whole, self._parts = place / JOURNAL_FILE, place / PARTS
        self._gathered_bytes = self._sent_bytes = 0

    def fetch(self) -> None:
        """Local lines that never reached the store are kept, unless the store has been begun anew."""
        texts = [_read(self._whole), *side_by_side(_read, self._parts.listing()), _read(self._file)]
        heading = texts[0][: texts[0].find(b"\n") + 1]
        lines = (line for text in texts if heading and text.startswith(heading) for line in io.BytesIO(text))
        with replacing(self._file) as stream:
            stream.writelines(line for line in dict.fromkeys(lines) if line.endswith(b"\n"))

    def gather(self) -> None:
        text, parts = self._file.read_bytes(), self._parts.listing()
        self._claim.put({self._whole: text})
        self._gathered_bytes = self._sent_bytes = text.rfind(b"\n") + 1
        self._claim.remove(parts)

    @contextmanager
    def following(self, journal: Journal) -> Iterator[None]:
        """In a thread, so that a slow store holds up no run. Its failure is raised by the journal's `heed`."""
        ended = threading.Event()

        def follow() -> None:
            while not ended.wait(SEND_EVERY_S):
                self._claim.heed()
                self._send_news()

        with ThreadPoolExecutor(1, "journal") as thread:
            following = thread.submit(follow)
            journal.heed = lambda: following.result() if following.done() else None
            try:
                yield
            except KeyboardInterrupt:
                self._claim.stop_waiting()
                raise
            finally:
                ended.set()

    def _send_news(self) -> None:
        """Gathering waits for growth by a share, so that all uploads together are proportional to the journal."""
        with self._file.open("rb") as file:
            heading = file.readline()
            file.seek(self._sent_bytes)
            news = file.read()
        news = news[: news.rfind(b"\n") + 1]
        if self._sent_bytes + len(news) >= (1 + GATHER_AT_GROWTH) * self._gathered_bytes:
            self.gather()
        elif news:
            self._claim.put_new({self._parts / f"{secrets.token_hex(8)}.jsonl": heading + news})
            self._sent_bytes += len(news)


def _read(file: Path | Remote) -> bytes:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return b""


def _results_in(folder: Path) -> set[tuple[Path, int]]:
    """With the time of each, since an older table must not replace the one that another machine has stored."""
    files = (file for file in folder.glob("[!.]*") if file.is_file() and file.name != JOURNAL_FILE)
    return {(file, file.stat().st_mtime_ns) for file in files}
