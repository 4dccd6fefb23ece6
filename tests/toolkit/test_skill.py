import re
import shutil

import pytest

from morpheus_ray.morpheusml.elements import parents
from morpheus_ray.toolkit import skill
from tests.toolkit.serving import command
from tests.toolkit.test_mcp import ADDED, ORIGINAL

TEXT = (skill.skill_source() / "SKILL.md").read_text(encoding="utf-8")
INSTALLED = ".agents/skills/morpheus/SKILL.md"


def test_the_skill_has_the_agent_skills_format():
    before, header, body = TEXT.split("---\n", 2)
    fields = dict(line.split(": ") for line in header.splitlines())
    assert (before, fields["name"]) == ("", skill.skill_source().name)
    assert fields.keys() <= {"name", "description", "license", "compatibility"}
    assert 0 < len(fields["description"]) <= 1024
    assert len(fields["compatibility"]) <= 500
    assert len(body.splitlines()) < 500


def test_the_skill_names_only_tools_and_elements_that_exist():
    assert set(re.findall(r"`([a-z]+_[a-z_]+)[`(]", TEXT)) - {"run_id", "run_dir", "rand_uni"} <= {*ORIGINAL, *ADDED}
    tags = {each.tag for each in parents()} | {"MorpheusML", "NaN"}
    assert set(re.findall(r"\b[A-Z][a-z]+(?:[A-Z]+[a-z]*)+\b", TEXT)) <= tags


@pytest.mark.parametrize("place", ["project", "home"])
def test_it_is_installed_for_both_agents(tmp_path, place):
    for name in ("project", "home"):
        (tmp_path / name).mkdir()
    home = dict.fromkeys(("HOME", "USERPROFILE"), str(tmp_path / "home"))
    assert command(tmp_path / "project", "skill", "install", *["--user"] * (place == "home"), **home).returncode == 0
    expected = {tmp_path / place / INSTALLED, tmp_path / place / INSTALLED.replace("agents", "claude")}
    assert set(tmp_path.rglob("SKILL.md")) == expected


def test_an_old_copy_is_updated_and_an_edited_one_kept(tmp_path, monkeypatch):
    source = shutil.copytree(skill.skill_source(), tmp_path / "source")
    monkeypatch.setattr(skill, "skill_source", lambda: source)

    def install(release, **options):
        (source / "SKILL.md").write_text(release)
        (step,) = skill.install_skill(tmp_path, "codex", **options)
        return step.outcome, (tmp_path / INSTALLED).read_text()

    assert [install("1"), install("1"), install("2")] == [("installed", "1"), ("up to date", "1"), ("updated", "2")]
    for number, mine in enumerate(["mine", "mine again"], 1):
        (tmp_path / INSTALLED).write_text(mine)
        assert [install("3"), install("3", force=True)] == [("kept", mine), ("updated", "3")]
        assert (tmp_path / f"{INSTALLED}.{number}.bak").read_text() == mine
