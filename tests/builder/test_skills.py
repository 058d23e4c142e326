import pytest

from phpclaw_admin.tools.builder import SKILLS_FOLDER
from tests.support.skill_examples import example_files, example_slug
from tests.support.workbench import warning_codes


@pytest.mark.parametrize(
    ("skill", "kind", "packager", "argument"),
    [
        ("wp_plugin_creator", "wordpress", "wp_zip_plugin", "plugin_dir"),
        ("extension_scaffolder", "joomla", "joomla_zip_extension", "extension_dir"),
    ],
)
def test_the_example_can_be_written_and_passes_its_packager(
    workbench, has_php, skill, kind, packager, argument
):
    bench, files = workbench(kind), example_files(skill)
    for path, content in files.items():
        bench.data("file_write", path=path, content=content)
    envelope = bench.call(packager, **{argument: example_slug(skill)})
    assert envelope["success"], envelope
    assert bench.unzip(envelope["data"]["package"]) == {path: text.encode() for path, text in files.items()}
    assert warning_codes(envelope) == ([] if has_php else ["PHP_LINT_SKIPPED"])
    assert len(bench.asked) == len(files) + 1


@pytest.mark.parametrize("skill", ["wp_plugin_creator", "extension_scaffolder"])
def test_a_skill_fits_a_small_model(skill):
    content = (SKILLS_FOLDER / f"{skill}.md").read_bytes()
    assert content.startswith(f"---\nname: {skill}\ndescription: ".encode())
    assert len(content) < 4000
