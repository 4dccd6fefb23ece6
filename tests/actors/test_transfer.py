import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from morpheus_ray.actors.transfer import Chunk, Piece, files_under, pack, unpack

names = st.from_regex(r"([ab]/){0,2}[a-z]{1,6}\.dat", fullmatch=True)


@given(st.dictionaries(names, st.binary(max_size=3000), max_size=8), st.integers(300, 2000))
def test_files_arrive_whole_in_bounded_pieces(files, limit):
    with tempfile.TemporaryDirectory() as folder:
        for piece in pack(files, limit):
            assert sum(len(chunk.data) for chunk in piece.chunks) <= limit
            unpack(piece, Path(folder))
        assert {name: path.read_bytes() for name, path in files_under(Path(folder)).items()} == files


def test_an_interrupted_transfer_keeps_the_old_file(tmp_path):
    (tmp_path / "model.xml").write_bytes(b"old")
    unpack(next(pack({"model.xml": b"new" * 100}, 10)), tmp_path)
    assert (tmp_path / "model.xml").read_bytes() == b"old"


@pytest.mark.parametrize("name", ["../outside", "a/../../outside", "{root}/outside", "."])
def test_a_name_cannot_leave_the_folder(tmp_path, name):
    with pytest.raises(ValueError, match="not a file inside"):
        unpack(Piece((Chunk(name.format(root=tmp_path), b"x", True, True),)), tmp_path / "inside")
    assert not list(tmp_path.iterdir())


def test_links_are_not_sent(tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/notes").write_text("private")
    (tmp_path / "outputs").mkdir()
    (tmp_path / "outputs/file").symlink_to(tmp_path / "private/notes")
    (tmp_path / "outputs/folder").symlink_to(tmp_path / "private")
    assert files_under(tmp_path / "outputs") == {}
