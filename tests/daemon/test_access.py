import json
import os
import re
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from morpheus_ray.daemon import launch, rpc
from morpheus_ray.daemon.access import load_token
from morpheus_ray.harness.errors import HarnessError
from morpheus_ray.harness.options import Options

TOKEN = "t" * 32


def test_the_token_is_made_kept_and_rotated(tmp_path):
    token = load_token(tmp_path)
    assert re.fullmatch(r"[\w-]{32}", token)
    assert load_token(tmp_path) == token != load_token(tmp_path, rotate=True)
    assert os.name == "nt" or (tmp_path / "daemon.json").stat().st_mode & 0o777 == 0o600


def test_an_edited_file_is_read_and_made_private(tmp_path):
    (file := tmp_path / "daemon.json").write_bytes(f'\ufeff{{\r\n"token": "{TOKEN}"}}\r\n'.encode())
    file.chmod(0o644)
    assert load_token(tmp_path) == TOKEN
    assert os.name == "nt" or file.stat().st_mode & 0o777 == 0o600


def test_a_short_token_is_replaced_and_other_keys_stay(tmp_path):
    (file := tmp_path / "daemon.json").write_text('{"token": "short", "note": 1}')
    token = load_token(tmp_path)
    assert (len(token), json.loads(file.read_text())) == (32, {"token": token, "note": 1})


@pytest.mark.parametrize("content", [b"{", b"[]", b'{"token": 5}', b"\xff\xfe"])
def test_a_damaged_file_is_named_and_replaced_only_on_request(tmp_path, content):
    (file := tmp_path / "daemon.json").write_bytes(content)
    with pytest.raises(HarnessError, match=r"daemon\.json.*--rotate-token"):
        load_token(tmp_path)
    assert file.read_bytes() == content
    assert load_token(tmp_path, rotate=True) == load_token(tmp_path)


def test_a_port_that_is_taken_leaves_the_token_alone(tmp_path):
    token = load_token(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(HarnessError, match="Cannot listen"):
        launch.run_daemon(Options(home=tmp_path), "127.0.0.1", taken.getsockname()[1], True, False, print)
    with pytest.raises(HarnessError, match="--host is empty"):
        launch.run_daemon(Options(home=tmp_path), "", 0, True, False, print)
    assert load_token(tmp_path) == token


JSON = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3)
REQUESTS = st.fixed_dictionaries({}, optional={"jsonrpc": st.just("2.0") | JSON, "id": JSON, "method": JSON})


@given(st.binary() | st.text() | REQUESTS.map(json.dumps))
def test_any_frame_is_a_call_or_has_an_error_that_is_json(frame):
    call = rpc.read_call(frame)
    if call.error:
        assert json.loads(rpc.reply_frame(call.id, call.error).encode())["error"]["code"] in (-32700, -32600)
    else:
        assert json.loads(frame)["method"] == call.method
