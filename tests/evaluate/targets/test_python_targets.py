import asyncio
import dataclasses
import os
import pickle
import queue
import subprocess
import sys
import textwrap
import threading
import time

import psutil
import pytest

from morpheus_ray.evaluate.errors import EvaluationError
from morpheus_ray.evaluate.targets import processes
from morpheus_ray.yaml_files import Misplaced
from tests.evaluate.targets.support import PROMPT, talk, target_of, texts, together

AGENTS = """
import asyncio, os, pathlib, re, subprocess, sys, time
from shop import heard

def remembering(message):
    heard.append(message)
    print("noise on stdout")
    return "+".join(heard)

def troubled(message):
    if message in ("loop", "regex"):
        child = subprocess.Popen(["sleep", "300"] if os.name == "posix" else [sys.executable, "-c", "input()"])
        pathlib.Path(__file__).with_name(message).write_text(f"{os.getpid()} {child.pid}")
    while message == "loop":
        try:
            time.sleep(0.01)
        except BaseException:
            pass
    return eval({
        "regex": "re.match('(a+)+$', 'a' * 99 + 'b')", "raise": "1 / 0", "exit": "sys.exit(3)", "die": "os._exit(1)",
        "huge": "'x' * 5_000_000", "endless": "iter(lambda: 'x' * 999, None)", "none": "None", "ask": "input()",
        "key": "int(os.environ['OPENAI_API_KEY'])", "half": "chr(0xd83d)",
    }.get(message, "'fine'"))

async def asking(message, session_id, history, system_prompt):
    await asyncio.sleep(0)
    return {"text": f"{session_id}|{len(history)}|{system_prompt}", "tool_calls": [{"name": "f", "args": {"n": 1}}]}

def listing(messages):
    return " ".join(f"{each['role']}:{each['content'][:2]}" for each in messages)

async def streaming(message):
    for word in ("one ", "two"):
        yield word

class Counting:
    def __init__(self):
        self.loops = []
    async def __call__(self, message):
        self.loops.append(asyncio.get_running_loop())
        return f"{len(self.loops)} on {len(set(self.loops))}"

agent = None
def get_agent():
    return Counting()

def greedy(message, database): ...
number = 3
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agents")
    (folder / "agents.py").write_text(AGENTS)
    (folder / "shop.py").write_text("heard = []")
    (folder / "broken.py").write_text("\nimport missing_library")
    (folder / "slow.py").write_text("import time; time.sleep(300)")
    return folder


def named(folder, function, **keys):
    return pickle.loads(pickle.dumps(target_of(folder, callable={"function": function}, **keys)))


def wait_until_gone(pids):
    def is_alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    while any(is_alive(int(pid)) for pid in pids):
        time.sleep(0.02)


@pytest.mark.parametrize("forks", [processes.CAN_FORK, False])
def test_no_state_passes_between_conversations(folder, monkeypatch, forks):
    monkeypatch.setattr(processes, "CAN_FORK", forks)
    target = named(folder, "agents:remembering")
    assert list(map(texts, together(target, "ab", "cd"))) == [["a", "a+b"], ["c", "c+d"]]
    assert texts(talk(target, "e")) == ["e"]
    assert "agents" not in sys.modules


def test_a_failing_target_costs_only_its_conversation(folder):
    expected = {
        "raise": "target_raised: agents.py:19: ZeroDivisionError",
        "exit": "SystemExit: 3",
        "die": "target_raised: its process ended",
        "huge": "target_reply_too_large",
        "endless": "target_reply_too_large",
        "none": "it returned NoneType",
        "ask": "EOFError",
        "key": "'[a real credential, hidden here]'",
        "half": "?",
        "hello": "fine",
    }
    results = together(named(folder, "agents:troubled"), *(("hi", message) for message in expected))
    for replies, words in zip(map(texts, results), expected.values(), strict=True):
        assert replies[0] == "fine"
        assert words in replies[1]


@pytest.mark.timeout(60)
def test_the_time_limit_ends_the_target_and_what_it_started(folder):
    results = together(named(folder, "agents:troubled", timeout=1), ["loop"], ["regex"])
    assert [replies[0].ending for replies in results] == ["target_timed_out"] * 2
    wait_until_gone(pid for name in ("loop", "regex") for pid in (folder / name).read_text().split())


@pytest.mark.timeout(60)
@pytest.mark.parametrize("hang", ["loop", "regex"][: 1 + processes.CAN_FORK])
def test_a_hung_target_does_not_outlive_the_evaluation(tmp_path, hang):
    (tmp_path / "agents.py").write_text(AGENTS.replace("from shop import heard", ""))
    script = f"""
        from pathlib import Path
        from tests.evaluate.targets.support import talk, target_of
        talk(target_of(Path({str(tmp_path)!r}), callable={{"function": "agents:troubled"}}), {hang!r})
    """
    with subprocess.Popen([sys.executable, "-c", textwrap.dedent(script)]) as host:
        while not ((tmp_path / hang).exists() and (pids := (tmp_path / hang).read_text().split())):
            assert host.poll() is None
            time.sleep(0.05)
        helpers = [each.pid for each in psutil.Process(host.pid).children()]
        host.kill()
    wait_until_gone([*pids, *helpers])


def test_the_shapes_that_a_callable_may_have(folder):
    first, second = talk(named(folder, "agents:asking"), "a", "b", secret="CODE-123456")
    assert first.text.startswith(f"s-1|0|{PROMPT}\n\n")
    assert second.text.startswith("s-1|2|")
    assert "CODE-123456" in second.text
    assert [(call.name, call.arguments) for call in second.tool_calls] == [("f", '{"n": 1}')]
    assert texts(talk(named(folder, "agents:listing"), "a", "b"))[1] == "user:a assistant:us user:b"
    assert texts(talk(named(folder, "agents.py:streaming"), "a")) == ["one two"]
    for path in ("agents:Counting", "agents"):
        assert texts(talk(named(folder, path), "a", "b")) == ["1 on 1", "2 on 1"]


@pytest.mark.parametrize(
    ("function", "words"),
    [
        ("agnets:listing", "there is no module 'agnets' in"),
        ("agents:lisitng", "did you mean 'listing'"),
        ("shop", "no `get_agent"),
        ("broken", "broken.py:2: ModuleNotFoundError: No module named 'missing_library'"),
        ("agents:number", "of type int"),
        ("agents:greedy", "it wants 'database'"),
    ],
)
def test_the_preflight_names_what_is_wrong(folder, function, words):
    with pytest.raises(EvaluationError, match=words):
        asyncio.run(named(folder, function).check())


def test_an_import_that_hangs_is_given_up(folder):
    with pytest.raises(EvaluationError, match="start_timeout"):
        asyncio.run(named(folder, "slow", start_timeout=0.5).check())


@pytest.mark.skipif(not processes.CAN_FORK, reason="only Linux forks")
@pytest.mark.parametrize(
    ("library", "setup", "loads"),
    [
        ("", "", 2),
        ("import threading, time; threading.Thread(target=time.sleep, args=(99,), daemon=True).start()", "", 6),
        ("", "import os; os.environ['SHOP_MODE'] = 'test'", 5),
    ],
)
def test_libraries_load_once_unless_that_would_change_them(tmp_path, monkeypatch, library, setup, loads):
    (packages := tmp_path / "site-packages").mkdir()
    count = tmp_path / "count"
    (packages / "heavy.py").write_text(f"with open({str(count)!r}, 'a') as file: file.write('.')\n{library}")
    (tmp_path / "light.py").write_text(f"{setup}\nimport heavy\ndef agent(message): return message")
    monkeypatch.syspath_prepend(packages)
    asyncio.run((target := named(tmp_path, "light")).check())
    assert list(map(texts, together(target, *"abcd"))) == [["a"], ["b"], ["c"], ["d"]]
    assert len(count.read_text()) == loads


HEARD = []


def note(message):
    HEARD.append(message)


def with_global(message):
    note(message)
    return "".join(HEARD)


def with_closure():
    heard = ""

    async def agent(message):
        nonlocal heard
        return (heard := heard + message)

    return agent


class Keeper:
    def __init__(self):
        self.lock, self.heard = threading.Lock(), {"all": []}

    def __call__(self, message):
        with self.lock:
            self.heard["all"].append(message)
        return "".join(self.heard["all"])


@dataclasses.dataclass(slots=True)
class Slotted:
    heard: str = ""

    def __call__(self, message):
        self.heard += message
        return self.heard


KEEPER = Keeper()


@pytest.mark.parametrize(
    "agent", [with_global, with_closure(), Keeper, KEEPER, KEEPER.__call__, Slotted(), lambda m: KEEPER(m)]
)
def test_an_object_is_copied_for_each_conversation(agent):
    target = target_of(agent=agent)
    asyncio.run(target.check())
    assert target.in_driver
    assert list(map(texts, together(target, "ab", "cd"))) == [["a", "ab"], ["c", "cd"]]
    assert HEARD == KEEPER.heard["all"] == []


def test_state_in_the_users_other_modules_is_copied_too(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    exec("import agents\nagent = lambda message: agents.remembering(message)", names := {"__name__": "script"})
    del sys.modules["shop"]
    try:
        assert list(map(texts, together(target_of(agent=names["agent"]), "ab", "c"))) == [["a", "a+b"], ["c"]]
    finally:
        del sys.modules["agents"]


def test_a_hung_object_is_stopped():
    ended = queue.Queue()

    def spinning(message):
        try:
            while True:
                os.getpid()
        finally:
            ended.put("spinning")

    async def waiting(message):
        try:
            await asyncio.Event().wait()
        finally:
            ended.put("waiting")

    for agent in (spinning, waiting):
        assert talk(target_of(agent=agent, timeout=0.2), "a")[0].ending == "target_timed_out"
        assert ended.get(timeout=30) == agent.__name__
    assert "SystemExit" in texts(talk(target_of(agent=lambda message: sys.exit()), "a"))[0]


def test_what_is_missing_is_named(monkeypatch):
    with pytest.raises(Misplaced, match=r"agent_module is missing.*target\.mode"):
        target_of()
    monkeypatch.setitem(sys.modules, "strands", None)
    with pytest.raises(Misplaced, match=r"Strands is an extra.*pip install"):
        target_of(strands_local={"agent_module": "agent"})


def test_a_module_in_the_current_folder_is_found_from_a_configuration_elsewhere(tmp_path, monkeypatch):
    (tmp_path / "my_app.py").write_text("def answer(message): return message.upper()")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    assert texts(talk(named(tmp_path / "src", "my_app:answer"), "a")) == ["A"]
