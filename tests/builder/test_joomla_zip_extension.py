"""Each case is the skill's example with one thing changed."""

import pytest

from tests.support.skill_examples import example_files

EXAMPLE = {
    path.removeprefix("signoff/"): text for path, text in example_files("extension_scaffolder").items()
}
MANIFEST, PROVIDER, PLUGIN = "signoff.xml", "services/provider.php", "src/Extension/Signoff.php"
DISPATCHER = "$container->get(DispatcherInterface::class)"
METHOD = "  public function addLine"
LANGUAGES = '<languages{}><language tag="en-GB">en-GB/a.ini</language></languages><config>'
LANGUAGE_FILES = {"language/en-GB/a.ini": "", "en-GB/a.ini": ""}

#: The file, the text in it to replace, and its replacement.
PASSING = [
    (MANIFEST, "<config>", LANGUAGES.format(' folder="language"')),
    (MANIFEST, "<?xml", "\ufeff<?xml"),
    (MANIFEST, "<config>", "<!-- <folder>gone</folder> --><config>"),
    (
        MANIFEST,
        'filename plugin="signoff">services/provider.php</filename',
        'folder plugin="signoff">services</folder',
    ),
    (PROVIDER, "(PluginInterface::class", r"(\Joomla\CMS\Extension\PluginInterface::class"),
    (PROVIDER, r"Joomla\CMS\Extension\PluginInterface;", r"Joomla\CMS\{Extension\PluginInterface};"),
    (PROVIDER, "return $plugin;", r"new \Joomla\Registry\Registry($config); return $plugin;"),
    (PROVIDER, "return $plugin;", r"return $plugin; // not Joomla\CMS\Plugin\PluginInterface"),
    (PLUGIN, "defined('_JEXEC') or die;", ""),
    (PLUGIN, METHOD, "function __construct($a, array $b) {} function other(&$c) {}" + METHOD),
    (PLUGIN, METHOD, "/* getCustomTag() */ function run($db) { $db->exec(my_system(1)); }" + METHOD),
]
#: As above, then the text on the line that must be named (None for line 1), and words of the problem.
FAILING = [
    (MANIFEST, 'type="plugin"', 'type="template"', "<extension", "must have the root"),
    (MANIFEST, "<extension", f"<!--{'x' * 8192}--><extension", None, "first 8192 bytes"),
    (MANIFEST, "</files>", "</file>", "</file>", "not well-formed"),
    (MANIFEST, "<extension", '<!DOCTYPE a [<!ENTITY b "c">]><extension', None, "no entities"),
    (MANIFEST, "<folder>src", "<folder>tmpl", "tmpl", "lists tmpl"),
    (MANIFEST, "<folder>src", "<folder>../signoff/src", "../", "lists ../"),
    (MANIFEST, "</files>", "<filename>a.php</filename></files>", "a.php", "lists a.php"),
    (MANIFEST, 'plugin="signoff"', 'plugin="other"', "other", 'plugin="signoff"'),
    (MANIFEST, ' plugin="signoff"', "", "<files>", 'plugin="signoff"'),
    (MANIFEST, ' path="src"', "", "<namespace", '<namespace path="src">'),
    (MANIFEST, "<config>", LANGUAGES.format(""), "<languages", 'folder="language"'),
    (PROVIDER, "defined('_JEXEC') or die;", "// defined('_JEXEC') or die;", None, "_JEXEC guard"),
    (PROVIDER, r"CMS\Extension\Plugin", r"CMS\Plugin\Plugin", r"Plugin\PluginInterface", "does not exist"),
    (PROVIDER, r"use Joomla\CMS\Extension\PluginInterface;", "", None, "must register the plugin under"),
    (PROVIDER, "function (Container $container)", "function ($container)", None, "closure"),
    (PROVIDER, "$plugin->setApplication", "// $plugin->setApplication", None, "setApplication"),
    (PROVIDER, DISPATCHER, "null", "new Signoff", "DispatcherInterface"),
    (PROVIDER, f"{DISPATCHER}, $config", f"$config, {DISPATCHER}", "new Signoff", "config first"),
    (
        PROVIDER,
        "new Signoff(",
        "new Signoff((array) PluginHelper::getPlugin(1), ",
        "new Signoff",
        "config first",
    ),
    (
        PROVIDER,
        "$plugin = new Signoff(",
        "$c = $config; $plugin = new Signoff($c, ",
        "new Signoff",
        "config first",
    ),
    (PLUGIN, r"Signoff\Extension;", "Signoff;", "namespace", r"Content\Signoff\Extension, as its path"),
    (PLUGIN, "class Signoff", "class Other", "class Other", "must declare Signoff"),
    (PLUGIN, METHOD, "function __construct(&$subject) {}" + METHOD, "&$", "by reference"),
    (PLUGIN, METHOD, "function __CONSTRUCT($a, private &$b) {}" + METHOD, "&$", "by reference"),
    (PLUGIN, "$line = ", "$this->getCustomTag(); $line = ", "getCustomTag", "getCustomTag"),
    (PLUGIN, "$line = ", "PassThru ($x); $line = ", "PassThru", "passthru()"),
    (PLUGIN, "$line = ", "$line = ; $a = ", "$line = ;", "syntax error"),
]


@pytest.fixture
def bench(workbench, has_php):
    return workbench("joomla")


def put(bench, files):
    bench.put({f"signoff/{name}": content for name, content in files.items()})


def changed(file, old, new):
    assert EXAMPLE[file].count(old) == 1
    return EXAMPLE | LANGUAGE_FILES | {file: EXAMPLE[file].replace(old, new)}


def problems(bench, files):
    put(bench, files)
    error = bench.refusal("joomla_zip_extension", extension_dir="signoff")
    assert (error["code"], error["extension_dir"]) == ("EXTENSION_VALIDATION_FAILED", "signoff")
    return error["problems"]


@pytest.mark.parametrize("case", PASSING, ids=lambda case: case[2][:40])
def test_a_sound_plugin_passes(bench, case):
    put(bench, changed(*case))
    assert bench.data("joomla_zip_extension", extension_dir="signoff")["extension_type"] == "plugin"


@pytest.mark.parametrize("case", FAILING, ids=lambda case: case[4])
def test_each_fault_is_named_with_its_file_and_line(bench, case):
    file, old, new, marker, words = case
    files = changed(file, old, new)
    line = files[file].partition(marker)[0].count("\n") + 1 if marker else 1
    (problem,) = problems(bench, files)
    assert problem.startswith(f"{file}:{line}: ")
    assert words in problem


def test_without_a_manifest_nothing_else_is_reported(bench):
    (problem,) = problems(bench, {"config.xml": "<config/>", "a.php": "<?php eval(1);"})
    assert problem.startswith("signoff.xml:1: must be a manifest")


def test_a_plugin_needs_its_provider(bench):
    found = problems(bench, {MANIFEST: EXAMPLE[MANIFEST], PLUGIN: EXAMPLE[PLUGIN]})
    assert [problem.partition(": ")[0] for problem in found] == [f"{PROVIDER}:1", f"{MANIFEST}:8"]


@pytest.mark.parametrize(("kind", "name"), [("module", "manifest.xml"), ("component", "other.xml")])
def test_modules_and_components_skip_the_plugin_rules(bench, kind, name):
    manifest = f'<extension type="{kind}"><files folder="site"><filename>a.php</filename></files></extension>'
    put(bench, {name: manifest, "site/a.php": "<?php \\defined('_JEXEC') or die;", "sql/install.sql": ""})
    envelope = bench.call("joomla_zip_extension", extension_dir="signoff")
    assert (envelope["data"]["extension_type"], envelope["data"]["package"]["files"]) == (kind, 3)
    assert envelope["meta"].items() >= {"mode": "build", "wrote_to_disk": True, "idempotent": False}.items()


@pytest.mark.parametrize(
    ("slug", "code"), [("../a", "INVALID_EXTENSION_DIR"), ("a", "EXTENSION_DIR_NOT_FOUND")]
)
def test_the_folder_must_be_a_slug_in_the_workspace(bench, slug, code):
    assert bench.refusal("joomla_zip_extension", extension_dir=slug)["code"] == code
