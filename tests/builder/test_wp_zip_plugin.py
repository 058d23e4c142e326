import pytest

from tests.support.workbench import warning_codes

GUARD = "defined('ABSPATH') || exit;"
MAIN = f"<?php\n/* Plugin Name: Demo */\n{GUARD}\n"

HARMLESS = [
    "// eval( system( exec(",
    "/* passthru($x); */ # shell_exec($x);",
    "echo 'system($x)', \"exec(1) `ls`\";",
    "echo <<<'TEXT'\neval($x);\nTEXT;",
    "$db->exec($x); $db?->exec($x); Db::system($x); new System($x);",
    "curl_exec($x); filesystem($x); Tools\\exec($x);",
    "class Runner { function exec($x) {} }",
    "?><p>system(1)</p>",
    "enum Size: string { case Big = 'b'; } $a = match (1) { default => fn() => 2 };",
]
FORBIDDEN = [
    *(f"{name}($x);" for name in ("eval", "system", "exec", "passthru", "shell_exec", "popen", "proc_open")),
    "SYSTEM ($x);",
    "@\\Exec /* why */ ($x);",
    "namespace\\exec($x);",
    "$out = `ls`;",
    "use function system as run; run($x);",
    "use function strlen, exec as run; run($x);",
    "('system')($x);",
    "call_user_func('exec', $x);",
    "$run = system(...);",
    'echo "{$a[exec($x)]}";',
    "// comment ?><?php system($x);",
    "// comment\rsystem($x);",
    "?><?= exec($x) ?>",
]


def problems(bench, files):
    bench.put({f"demo/{name}": content for name, content in files.items()})
    error = bench.refusal("wp_zip_plugin", plugin_dir="demo")
    assert (error["code"], error["plugin_dir"]) == ("PLUGIN_VALIDATION_FAILED", "demo")
    return error["problems"]


def places(bench, files):
    return [problem.partition(": ")[0] for problem in problems(bench, files)]


def test_the_result_has_the_contracts_keys(bench, has_php):
    bench.put({"demo/demo.php": MAIN, "demo/readme.txt": "eval(", "demo/.env": "KEY=1"})
    envelope = bench.call("wp_zip_plugin", plugin_dir="demo")
    package = envelope["data"]["package"]
    assert list(envelope["data"]) == ["plugin_dir", "package"]
    assert list(package) == ["status", "zip_path", "files", "size_bytes", "download"]
    assert (list(envelope["meta"]), envelope["meta"]["mode"]) == (["mode", "install"], "build")
    assert list(bench.unzip(package)) == ["demo/demo.php", "demo/readme.txt"]
    assert "FILES_LEFT_OUT" in warning_codes(envelope)


@pytest.mark.parametrize("slug", ["../outside", "/demo", "Demo", "a/b", "a b", ".", ""])
def test_only_a_slug_is_accepted(bench, slug):
    assert bench.refusal("wp_zip_plugin", plugin_dir=slug)["code"] == "INVALID_PLUGIN_DIR"


@pytest.mark.parametrize("slug", ["missing", "link"])
def test_the_folder_must_really_be_in_the_workspace(bench, slug):
    bench.root.mkdir()
    (bench.root / "link").symlink_to(bench.outside)
    assert bench.refusal("wp_zip_plugin", plugin_dir=slug)["code"] == "PLUGIN_DIR_NOT_FOUND"


@pytest.mark.parametrize(
    "main",
    [
        f"<?php\r\n/**\r\n * plugin name:\tDemo\r\n */\r\n{GUARD}",
        f"<?php // Plugin Name: Demo\n{GUARD}",
        f"<?php\n/*\nPlugin Name: Demo\n{'x' * 9000}\n*/\n{GUARD}",
        '<?php\n# Plugin Name: Demo\nif ( ! \\DEFINED( "ABSPATH" ) ) { die; }',
        *(MAIN + code for code in HARMLESS),
    ],
    ids=lambda main: main[-40:],
)
def test_a_sound_plugin_passes(bench, has_php, main):
    bench.put({"demo/demo.php": main})
    assert bench.data("wp_zip_plugin", plugin_dir="demo")["package"]["files"] == 1


@pytest.mark.parametrize(
    "files",
    [
        {"other.php": MAIN},
        {"demo.php": f"<?php\n{GUARD}"},
        {"demo.php": f"<?php\n/* Plugin Name: */\n{GUARD}"},
        {"demo.php": f"<?php\n{GUARD} $a = '\nPlugin Name: Demo\n';"},
        {"demo.php": f"<?php\n/* {'x' * 8192}\nPlugin Name: Demo */\n{GUARD}"},
    ],
    ids=["no main file", "no header", "empty header", "header in a string", "header too late"],
)
def test_the_header_is_checked_first(bench, has_php, files):
    assert places(bench, files | {"bad.php": "<?php eval(1);"}) == ["demo.php:1"]


@pytest.mark.parametrize("code", ["", f"// {GUARD}", "require ABSPATH . 'a';", "defined('abspath') || exit;"])
def test_every_php_file_needs_a_real_guard(bench, has_php, code):
    (problem,) = problems(bench, {"demo.php": MAIN, "inc/a.PHP": f"<?php\n{code}"})
    assert problem.startswith("inc/a.PHP:1: has no ABSPATH guard")


@pytest.mark.parametrize("code", FORBIDDEN)
def test_a_forbidden_call_is_found_on_its_line(bench, has_php, code):
    (problem,) = problems(bench, {"demo.php": MAIN + code})
    assert problem.startswith("demo.php:4: ")
    assert problem.endswith("not allowed.")


@pytest.mark.parametrize("code", ["$a = ;", "echo 1 echo 2;", "function a( {", "if (1) { echo 1;"])
def test_a_syntax_error_is_found_on_its_line(bench, has_php, code):
    (problem,) = problems(bench, {"demo.php": MAIN + code})
    assert problem.startswith("demo.php:4: fails php -l" if has_php else "demo.php:4: has a syntax error")


def test_php_finds_what_a_parse_tree_cannot(bench, has_php):
    bench.put({"demo/demo.php": MAIN + "function a() {}\nfunction a() {}"})
    envelope = bench.call("wp_zip_plugin", plugin_dir="demo")
    if has_php:
        assert envelope["error"]["problems"][0].startswith("demo.php:5: fails php -l: Cannot redeclare")
    else:
        assert warning_codes(envelope) == ["PHP_LINT_SKIPPED"]


def test_checking_runs_nothing_and_reads_no_php_ini(bench, has_php, monkeypatch):
    marker = bench.outside / "ran"
    (bench.outside / "php.ini").write_text(f"log_errors=1\nerror_log={marker}\n")
    monkeypatch.setenv("PHPRC", str(bench.outside))
    files = {"demo.php": MAIN.replace(GUARD, f"touch('{marker}'); {GUARD}"), "b.php": MAIN + "$a = ;"}
    assert places(bench, files) == ["b.php:4"]
    assert not marker.exists()


def test_all_problems_are_reported_together(bench, has_php):
    files = {"demo.php": MAIN + "exec(1);\n\neval(2);", "a.phtml": "<p>", "big.php": MAIN + " " * 2**20}
    assert places(bench, files) == ["a.phtml:1", "big.php:1", "demo.php:4", "demo.php:6"]
