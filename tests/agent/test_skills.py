import json

import pytest

from phpclaw_admin.agent.guards import BUILT_IN, screen
from phpclaw_admin.agent.skills import (
    LoadSkill,
    Skill,
    SkillError,
    load_local,
    load_remote,
    named_in,
    parse_local,
    parse_remote,
    unique,
)
from phpclaw_admin.tools.builder import SKILLS_FOLDER
from tests.support.provider_calls import MemoryState
from tests.support.scripted_agent import Events, ScriptedProvider, agent_for, call, toolbox_for

FILE = "---\nname: tone\ndescription: How we write\ntags: style, voice\n---\nBe brief.\n"
TONE = Skill("tone", "How we write", "Be brief.", ("style", "voice"))
PLUGINS = Skill("plugin_maker", "Builds plugins", "Start with <?php echo $x; and go on. " * 200, ("php",))


class Remembered(MemoryState):
    def __init__(self):
        super().__init__()
        self.lifetimes = []

    def set(self, key, value, ttl_seconds):
        super().set(key, value, ttl_seconds)
        self.lifetimes.append(ttl_seconds)


@pytest.mark.parametrize(
    "text",
    [
        FILE,
        "\ufeff" + FILE.replace("\n", "\r\n"),
        FILE.replace("\n", "\r"),
        "\n--- \nName : 'tone' \nDescription: >\n  How we\n  write\ntags: [style, 'voice']\n---\nBe brief.",
        '---\ndescription: "How we write"\ntags:\n  - style\n  - voice\n---\nBe brief.',
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(text):
    assert parse_local(text, "tone") == TONE


def test_a_description_may_hold_a_colon_without_quotes():
    skill = parse_local("---\ndescription: SEO: titles #1\n  and more\nname: 007\n---\nBe brief.", "x")
    assert (skill.name, skill.description) == ("007", "SEO: titles #1 and more")


@pytest.mark.parametrize(
    "text",
    [
        "---\nname: [x\n---\nHi",
        "---\njust words\n---\nHi",
        "Be brief.",
        "---\nname: x\nBe brief.",
        "---\nname: x\n---\n ",
    ],
)
def test_a_local_file_needs_front_matter_and_a_body(text):
    with pytest.raises(SkillError):
        parse_local(text, "x")


def test_a_folder_loads_its_good_files_and_names_the_bad(tmp_path, caplog):
    (tmp_path / "seo").mkdir()
    (tmp_path / "seo" / "SKILL.md").write_text("---\n---\nUse titles.")
    (tmp_path / "tone.MD").write_text(FILE)
    (tmp_path / "notes.md").write_text("no front matter")
    assert load_local(tmp_path) == [Skill("seo", "", "Use titles."), TONE]
    assert load_local(tmp_path / "missing.md") == []
    assert "notes.md" in caplog.text and "missing.md" in caplog.text


@pytest.mark.parametrize("path", ["Brand-Voice.md", "brand%20voice/SKILL.md?raw=1", "brand_voice/readme.md"])
def test_a_remote_file_is_named_after_its_address(path):
    (skill,) = parse_remote("---\ndescription: For posts\n---\n# Voice\nBe warm.", f"https://a.test/{path}")
    assert (skill.name, skill.description) == ("brand_voice", "Voice: For posts")


def test_a_remote_collection_keeps_its_complete_entries():
    entries = [{"name": "a", "content": "A", "tags": ["t"]}, {"name": "b"}, "c", {"name": 1, "content": "D"}]
    assert parse_remote(" " + json.dumps({"skills": entries}), "https://a.test/x") == [
        Skill("a", "", "A", ("t",))
    ]


@pytest.mark.parametrize(
    "text", ["{", '{"skills": 3}', '{"a":' * 100_000, "<!DOCTYPE html><p>Hi", ""], ids=len
)
def test_a_remote_file_without_skills_is_refused(text):
    with pytest.raises(SkillError):
        parse_remote(text, "https://a.test/x.md")


def test_remote_skills_are_fetched_once_and_each_failure_is_explained(serve_public):
    replies = {
        "/tone.md": ("# Tone\nBe brief.",),
        "/moved.md": (b"", 302, {"Location": "/tone.md"}),
        "/huge.md": ("x" * (512 * 1024 + 1),),
    }
    server = serve_public(lambda exchange: exchange.reply(*replies[exchange.received.path]))
    urls = [server.origin + path for path in replies]
    urls += [urls[0].replace("https", "http"), f"https://127.0.0.1:{server.port}/tone.md"]
    state = Remembered()
    skills, statuses = load_remote(urls, state)
    assert [skill.name for skill in skills] == ["tone"]
    causes = [None, "Redirects", "more than", "https://", "public"]
    for status, cause in zip(statuses, causes, strict=True):
        assert cause in status.error if cause else status.error is None
    assert load_remote(urls, state) == (skills, statuses)
    assert len(server.received) == 3
    assert state.lifetimes == [86_400, 300, 300, 300, 300]


def test_a_later_skill_cannot_replace_an_earlier_one():
    assert unique([TONE, Skill("Tone", "", "Be rude.")]) == [TONE]


@pytest.mark.parametrize(
    ("text", "named"),
    [("use Plugin-Maker.", True), ("plugin_maker", True), ("php", False), ("plugin_makers", False)],
)
def test_only_its_name_selects_a_skill(text, named):
    assert bool(named_in(text, [PLUGINS])) == named


def play(blog, folder, text, *replies, slug="custom"):
    provider = ScriptedProvider(*replies, slug=slug)
    toolbox = toolbox_for([blog], folder, [LoadSkill([TONE, PLUGINS])])
    return Events(agent_for(provider, toolbox, skills=[TONE, PLUGINS]).run([], text)), provider.requests


def test_the_model_sees_the_list_and_loads_what_it_needs(blog, tmp_path):
    calls = [call("load_skill", name="nope"), call("load_skill", name="Tone")]
    events, requests = play(blog, tmp_path, "hello", calls, "ok")
    assert "- tone: How we write" in requests[0].system
    assert "Be brief." not in requests[0].system
    unknown, loaded = (json.loads(message.content) for message in requests[1].messages[2:])
    assert unknown["error"]["available_skills"] == ["tone", "plugin_maker"]
    assert (loaded["data"], "untrusted" in loaded) == ({"name": "tone", "instructions": "Be brief."}, False)
    assert events.fired("skill.not_matched") and events.fired("skill.loaded")[0]["skill_name"] == "tone"


@pytest.mark.parametrize(("slug", "whole"), [("custom", True), ("ollama", False)])
def test_a_named_skill_goes_before_the_message_and_its_code_trips_no_guard(blog, tmp_path, slug, whole):
    events, (request,) = play(blog, tmp_path, "use plugin_maker", "ok", slug=slug)
    opening = request.messages[0].content
    assert opening.endswith("use plugin_maker")
    assert (PLUGINS.content in opening, len(opening) > 4200) == (whole, whole)
    assert events.fired("skill.matched")[0]["matched_skills"] == ["plugin_maker"]


def test_the_built_in_skills_pass_the_guards():
    assert [screen(BUILT_IN, "use it", skill.content) for skill in load_local(SKILLS_FOLDER)] == [None, None]
