import os

import pytest
from attrs import evolve

from ctx_cli.library.skill_folders import install, read_skill
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.library.skill_files import packed
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.library import Skill

FILES = {
    "SKILL.md": b"\xef\xbb\xbf---\r\nname: release\r\ndescription: Tag a release\r\n---\r\nRun it.\r\n",
    "scripts/tag.sh": b"#!/bin/sh\n",
    "logo.png": b"\x89PNG\xff\x00",
}


@pytest.fixture
def folder(scratch):
    for path, data in {**FILES, ".env": b"x"}.items():
        (file := scratch / "release" / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    (scratch / "release/scripts/tag.sh").chmod(0o755)
    return scratch / "release"


def published(project, folder):
    project.call("skill.publish", files=[to_json(file) for file in read_skill(folder)])
    return from_json(project.call("skill.get", name="release"), Skill)


def held(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("[!.]*") if p.is_file()}


def test_a_skill_is_published_found_and_installed_byte_for_byte(project, folder):
    assert project.ctx("skills", "publish", folder)["files"] == 3
    assert [s["name"] for s in project.call("skill.search", query="tagging releases")["skills"]] == [
        "release"
    ]
    project.ctx("skills", "fetch", "release", "--host", "claude")
    assert held(project.root / ".claude/skills/release") == FILES
    assert os.access(project.root / ".claude/skills/release/scripts/tag.sh", os.X_OK)
    project.call("skill.remove", name="release")
    assert project.call("skill.search", query="release")["skills"] == []


def test_an_update_replaces_our_own_files_and_never_an_edited_one(project, folder):
    target = project.root / "skills"
    install(published(project, folder), target, project.root)
    (folder / "logo.png").unlink()
    (folder / "scripts/tag.sh").write_text("two")
    assert install(published(project, folder), target, project.root)["removed"] == ["logo.png"]
    (target / "release/scripts/tag.sh").write_text("mine")
    (folder / "new.md").write_text("new")
    before = held(target)
    with pytest.raises(InvalidRequest, match="edited since"):
        install(published(project, folder), target, project.root)
    assert held(target) == before


def test_a_wrong_hash_or_a_path_that_leaves_installs_nothing(project, folder):
    skill, target = published(project, folder), project.root / "skills"
    paths = (
        "../x",
        "/x",
        "a/../../x",
        "C:/x",
        "a\\..\\x",
        "skill.md",
        "SKILL.md/x",
        "nul.txt",
        ".git/config",
    )
    for bad in (*(packed(path, b"x", False) for path in paths), evolve(packed("a", b"x", False), text="y")):
        with pytest.raises(InvalidRequest, match=r"inside|clashes|SHA-256"):
            install(evolve(skill, files=(*skill.files, bad)), target, project.root)
    with pytest.raises(InvalidRequest, match="name"):
        install(evolve(skill, name=".."), target, project.root)
    assert not target.exists()


@pytest.mark.parametrize("link", ["skills", "skills/release", "skills/release/scripts"])
def test_no_link_is_followed_out_of_the_folder(project, folder, scratch, link):
    (outside := scratch / "outside").mkdir()
    (project.root / link).parent.mkdir(parents=True, exist_ok=True)
    (project.root / link).symlink_to(outside)
    with pytest.raises(InvalidRequest, match="link"):
        install(published(project, folder), project.root / "skills", project.root)
    assert list(outside.iterdir()) == []
