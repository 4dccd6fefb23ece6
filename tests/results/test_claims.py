"""Locations, and the rule that one driver writes a run."""

import pickle
from contextlib import ExitStack
from pathlib import Path

import pytest

from morpheus_ray.actors.job_folders import JobFolders
from morpheus_ray.actors.transfer import Chunk, Piece, files_under, pack
from morpheus_ray.results import claims, status
from morpheus_ray.results.buckets import LocationError, StoreError, without_secrets
from morpheus_ray.results.claims import InUse, Superseded, claiming
from morpheus_ray.results.locations import Remote, locate, names_in
from morpheus_ray.results.status import DRIVERS, Progress, read_status
from tests.s3 import serving_s3

NOTHING = Progress(command="run")


@pytest.fixture(params=["folder", "s3"])
def run(request, tmp_path, monkeypatch):
    monkeypatch.setattr(status, "BEAT_S", 1000)  # So a driver learns nothing but from its own writes.
    if request.param == "folder":
        yield tmp_path / "run"
    else:
        with serving_s3(monkeypatch) as s3:
            yield locate(s3.uri())


def from_elsewhere(run, monkeypatch):
    monkeypatch.setattr(status, "_process_space", lambda: "another machine")
    return claiming(run, NOTHING, print, take_over=True)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("s3://bucket/a b/", "s3://bucket/a%20b"),
        ("s3://bucket", "s3://bucket"),
        (Path("s3://bucket/runs"), "s3://bucket/runs"),
        ("S3://key:se/cr%2Bet@bucket/runs?region=eu-west-1", "s3://bucket/runs?region=eu-west-1"),
        ("s3://bucket/runs?endpoint_override=http://host:9000", "s3://bucket/runs?endpoint_override=http://host:9000"),
        ("abfs://box@me.dfs.core.windows.net/runs?sv=1&sig=secret", "abfs://box@me.dfs.core.windows.net/runs"),
        ("hdfs://head:8020/user@lab/runs", "hdfs://head:8020/user%40lab/runs"),
    ],
)
def test_a_uri_is_shown_and_sent_without_its_secrets(given, shown):
    place = locate(given)
    assert (str(place), locate(shown), pickle.loads(pickle.dumps(place))) == (shown, place, place)
    assert not any(b"cr" in text for text in (pickle.dumps(place), repr(place).encode()))
    assert "cr" not in without_secrets(f"--results-dir={given}")


@pytest.mark.parametrize("given", ["runs", "/data/s3:/runs", "C:/runs", "a:b"])
def test_anything_else_is_a_path(given):
    assert locate(given) == Path(given)
    assert locate(Path(given).absolute().as_uri()) == Path(given).absolute()


@pytest.mark.parametrize(
    "given", ["s4://key:secret@b", "s3://key:secret@/x", "s3://key:secret", "s3://b?secret_key=secret", "file://runs/a"]
)
def test_a_malformed_uri_is_refused_and_not_quoted(given):
    with pytest.raises(LocationError) as refusal:
        locate(given)
    assert "secret" not in str(refusal.value).replace("secret_key", "")


def test_a_driver_that_is_alive_on_this_machine_is_left_alone(run):
    with claiming(run, NOTHING, print), pytest.raises(InUse), claiming(run, NOTHING, print, take_over=True):
        pass
    assert (read_status(run).state, len(names_in(run / DRIVERS))) == ("stopped", 1)


def test_a_superseded_driver_changes_nothing(run, monkeypatch):
    with claiming(run, NOTHING, print) as old, from_elsewhere(run, monkeypatch) as new:
        new.put({run / "file": b"new"})
        for write in (lambda: old.put({run / "file": b"old"}), lambda: old.remove([run / "file"])):
            old.is_superseded = False
            with pytest.raises(Superseded):
                write()
    assert ((run / "file").read_bytes(), read_status(run).epoch) == (b"new", 2)


def test_nor_does_one_that_slept_through_the_takeover_just_before_its_last_step(run, monkeypatch):
    owner, name = (Remote, "copy_to") if isinstance(run, Remote) else (claims, "_move")
    last_step = getattr(owner, name)

    def asleep(*paths):
        monkeypatch.setattr(owner, name, last_step)
        successor.enter_context(from_elsewhere(run, monkeypatch)).put({run / "file": b"new"})
        last_step(*paths)

    with ExitStack() as successor, claiming(run, NOTHING, print) as old:
        monkeypatch.setattr(owner, name, asleep)
        with pytest.raises(Superseded), old.replacing(run / "file") as stream:
            stream.write(b"old")
    assert (run / "file").read_bytes() == b"new"


def test_of_two_that_take_the_same_epoch_at_most_one_can_write(run, monkeypatch):
    kind = claims._RemoteClaim if isinstance(run, Remote) else claims._FolderClaim
    for order in (1, -1):
        lower, higher = rivals = sorted((kind(run / str(order), 1, NOTHING) for _ in "ab"), key=lambda c: c._name)
        with pytest.raises(Superseded):
            for rival in rivals[::order]:
                rival._begin()
            lower.put({lower.run / "file": b"lower"})
        higher.put({higher.run / "file": b"higher"})
        for rival in rivals:
            rival._end()


def test_a_jobs_files_come_back_as_they_were_sent_and_leave_no_copy(run, monkeypatch):
    monkeypatch.setattr(claims, "STAGED_PER_FOLDER", 2)
    files = {"a/é +%20?#.gz": b"0123456789", "empty": b"", "was a folder": b"file", "events/segments/1": b"{}"}
    with claiming(run, NOTHING, print) as claim:
        receive = (folders := JobFolders(claim)).receiver(run / "job")
        sent = [*pack({"was a folder/x": b"x"}), Piece((), ("was a folder/x",)), *pack(files, 4)]
        for piece in (*sent, Piece((Chunk("half", b"12", first=True, last=False),))):
            receive(piece)
        with pytest.raises(ValueError, match="not a file inside"):
            receive(next(pack({"../outside": b""})))
        folders.close(run / "job")
        if isinstance(run, Remote):
            assert list(claim.scratch.iterdir()) == []
            assert sum(each.is_file() for each in (run / DRIVERS).listing(recursive=True)) <= 2
        assert {name: file.read_bytes() for name, file in files_under(folders.open(run / "job")).items()} == files


def test_after_an_interrupt_a_failing_store_is_asked_only_once_more(monkeypatch):
    with serving_s3(monkeypatch) as s3:
        run = locate(s3.uri())
        with claiming(run, NOTHING, print) as claim:
            claim.stop_waiting()
            s3.refusal, before = lambda *_: ("503 Slow Down", "SlowDown"), len(s3.requests)
            for name in "abc":
                with pytest.raises(StoreError, match="SLOW_DOWN"):
                    claim.put({run / name: b""})
        assert len(s3.requests) == before + 1


def test_a_tilde_that_names_no_user_is_part_of_the_name():
    assert (locate("~/runs"), locate("~no-such-user/runs")) == (Path.home() / "runs", Path("~no-such-user/runs"))


@pytest.mark.parametrize("inner", ["", "runs", "slurm-17"])
def test_status_finds_a_run_where_each_command_puts_it(tmp_path, inner):
    with claiming(tmp_path / inner / "latest", NOTHING, print):
        assert status.find_status(tmp_path)[0] == tmp_path / inner / "latest"
