"""The macOS helper, against stand-ins for pmset, ioreg and launchctl in a folder of the test's."""

import ast
import os
import plistlib
import socket
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from morpheus_ray.power import PowerError, Protection, lid_helper, lid_setup
from morpheus_ray.power.desktops import Desktop
from morpheus_ray.power.lid_setup import Answer, Layout, ask_helper, install, is_open_to_users, uninstall
from tests.support import eventually

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are shell scripts")

STAND_INS = {
    "pmset": """echo "$*" >> calls
[ -e broken ] && exit 1
case "$1" in
  -g) read value < setting; printf 'System-wide power settings:\\n SleepDisabled\\t\\t%s\\n sleep 1\\n' "$value" ;;
  -a) [ -e deaf ] || echo "$3" > setting ;;
esac""",
    "ioreg": """read state < lid; echo "  | \\"AppleClamshellState\\" = $state\"""",
    "launchctl": """[ "$1" = bootstrap ]""",
}


class StandInMac:
    def __init__(self, folder):
        self.folder, self.helpers = folder, []
        for name, script in STAND_INS.items():
            (folder / name).write_text(f"#!/bin/sh\ncd {folder}\n{script}\n")
            (folder / name).chmod(0o755)
        tools = {name: str(folder / name) for name in STAND_INS}
        self.layout = Layout(folder / "Libra'ry $x", folder / "socket", Path(sys.executable), **tools)
        self.write(setting="0", lid="No", calls="")

    def write(self, **files):
        for name, text in files.items():
            (self.folder / name).write_text(text + "\n")

    @property
    def setting(self):
        return (self.folder / "setting").read_text().strip()

    def changes(self):
        return [call for call in (self.folder / "calls").read_text().splitlines() if call not in ("", "-g")]

    def in_process(self):
        return lid_helper.Helper(lid_helper.Mac(self.layout.pmset, self.layout.ioreg), self.folder / "marker")

    def run_as_root(self, script):
        subprocess.run(["/bin/sh", "-c", script], check=True)
        if self.layout.plist.exists():
            self.launch()

    def launch(self, *more):
        self.layout.socket.unlink(missing_ok=True)
        command = plistlib.loads(self.layout.plist.read_bytes())["ProgramArguments"]
        self.helpers.append(subprocess.Popen([*command, *more]))

    def crash(self):
        for helper in self.helpers:
            helper.kill()
            helper.wait()

    def listens(self):
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.layout.socket)) == 0

    def answers(self):
        try:
            return ask_helper(self.layout.socket, "status")
        except PowerError:
            return None


@pytest.fixture
def mac():
    with tempfile.TemporaryDirectory(prefix="mac-") as folder:  # a short socket path
        yield (mac := StandInMac(Path(folder)))
        mac.crash()


@pytest.fixture
def installed(mac, monkeypatch):
    monkeypatch.setattr(lid_setup, "_all_that_root_would_run", lambda _: [])  # The test's folders are not root's.
    install(mac.layout, mac.run_as_root)
    return mac


@pytest.mark.parametrize("earlier", ["0", "1"])
def test_a_lapsed_lease_restores_the_earlier_setting(mac, earlier):
    mac.write(setting=earlier)
    helper = mac.in_process()
    helper.answer(b"hold", 0)
    assert helper.answer(b"hold", 10)["sleep_disabled"]
    helper.tick(54)
    assert mac.setting == "1"
    helper.tick(55)
    assert mac.setting == earlier


def test_the_display_sleeps_once_for_each_closing_of_the_lid_and_only_under_a_lease(mac):
    helper = mac.in_process()
    mac.write(lid="Yes")
    helper.tick(0)
    helper.answer(b"hold", 0)
    for lid in ("Yes", "No", "Yes", "Yes", "No", "Yes"):
        mac.write(lid=lid)
        helper.tick(1)
    assert mac.changes() == ["-a disablesleep 1", "displaysleepnow", "displaysleepnow"]


def test_restoring_is_tried_until_it_has_worked(mac):
    helper = mac.in_process()
    helper.answer(b"hold", 0)
    mac.write(deaf="")
    helper.answer(b"release", 1)
    (mac.folder / "deaf").unlink()
    helper.tick(2)
    assert (mac.setting, (mac.folder / "marker").exists()) == ("0", False)


def test_after_a_crash_the_setting_is_restored_before_any_request(installed):
    assert ask_helper(installed.layout.socket, "hold") == Answer(held=True, sleep_disabled=True)
    installed.crash()
    assert installed.setting == "1"
    installed.launch()
    assert eventually(installed.answers) == Answer(held=False, sleep_disabled=False)
    ask_helper(installed.layout.socket, "hold")
    installed.helpers[-1].terminate()
    installed.helpers[-1].wait()
    assert installed.setting == "0"


def test_only_its_three_words_from_its_own_user_are_served(installed):
    assert installed.layout.socket.stat().st_mode & 0o777 == 0o600
    for request in (b"sleepnow", b"hold now", b"\xff" * 15):
        with socket.socket(socket.AF_UNIX) as helper:
            helper.connect(str(installed.layout.socket))
            helper.sendall(request)
            assert b"unknown request" in helper.recv(200)
    installed.crash()
    installed.launch(f"--uid={os.getuid() + 1}")
    eventually(installed.listens)
    with pytest.raises(PowerError, match="another user"):
        ask_helper(installed.layout.socket, "hold")
    assert installed.changes() == []


def test_lid_ready_waits_for_macos_to_confirm(installed, monkeypatch):
    monkeypatch.setenv("WAKEPY_FAKE_SUCCESS", "1")
    desktop = Desktop(installed.layout.socket)
    installed.write(deaf="")
    assert desktop.hold().label == "idle only"
    (installed.folder / "deaf").unlink()
    assert desktop.hold() == Protection(idle=True, lid=True)
    desktop.release()
    assert installed.setting == "0"
    for elsewhere, advice in ((installed.folder / "absent", "awake setup"), (None, "Windows")):
        protection = (desktop := Desktop(elsewhere)).hold()
        desktop.release()
        assert protection.label == "idle only" and advice in protection.note


def test_uninstalling_waits_for_the_work_and_restores_what_a_dead_helper_left(installed):
    layout = installed.layout
    assert layout.script.read_text() == Path(lid_helper.__file__).read_text()
    assert not any(path.stat().st_mode & 0o022 for path in (layout.script, layout.plist, layout.folder))
    ask_helper(layout.socket, "hold")
    with pytest.raises(PowerError, match="in use"):
        uninstall(layout, installed.run_as_root)
    installed.crash()
    uninstall(layout, installed.run_as_root)
    assert installed.setting == "0"
    assert not any(path.exists() for path in (layout.folder, layout.plist, layout.socket))


def test_root_is_not_given_an_interpreter_that_users_can_change(mac):
    python = mac.folder / "python/bin/python3"
    with pytest.raises(PowerError, match="xcode-select"):
        install(replace(mac.layout, python=python), mac.run_as_root)
    module = mac.folder / "python/lib/json.py"
    for path in (python, module):
        path.parent.mkdir(parents=True)
        path.touch()
    module.chmod(0o666)
    layout = replace(mac.layout, python=python)
    assert {module, python, mac.folder, layout.plist.parent} <= set(lid_setup._all_that_root_would_run(layout))
    assert is_open_to_users(module) and not is_open_to_users(Path("/usr"))
    with pytest.raises(PowerError, match="without being root"):
        install(layout, mac.run_as_root)
    assert not layout.library.exists()


def test_the_helper_needs_only_the_standard_library_of_python_3_9(mac):
    nodes = list(ast.walk(ast.parse(Path(lid_helper.__file__).read_text(), feature_version=(3, 9))))
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert imported <= sys.stdlib_module_names
    assert mac.layout.command()[1:3] == ["-I", "-S"]
