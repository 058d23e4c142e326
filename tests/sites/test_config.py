"""Configuration files, in the spellings that sites really use."""

import json
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.sites.config.database import database_url
from phpclaw_admin.sites.config.reading import read_config
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import SiteSpec
from tests.support.servers import program

ACCOUNT = "define('DB_NAME', 'shop'); define('DB_USER', 'reader');"
SPELLINGS = [
    "define('DB_NAME','a);b');\n#define('DB_NAME','old');",
    "// define('DB_NAME', 'old');\n/* define('DB_NAME', 'older'); */ define( /* why */ 'DB_NAME', 'new', );",
    "DEFINE (\"DB_NAME\", 'first'); @define('DB_NAME', 'second');",
    "const OTHER = 1, DB_NAME = 'con' . \"st\" . OTHER;",
    r"\define('DB_NAME', 'it\'s \\ \n $x');",
    r'define("DB_NAME", "a\"b\\c\$d\te\x41\101\u{e9}\q\'{x} $ 1");',
    '$a = "x"; $a .= "y"; define("DB_NAME", "$a-{$a}z {$a}");',
    '$a = "x"; define("DB_NAME", <<<TEXT\n    one $a\n      "two" \\t\\"\n    TEXT);',
    "define('DB_NAME', <<<'TEXT'\n$raw\\n\nTEXT\n);",
    "if (!defined('DB_NAME')) { define('DB_NAME', 'guarded'); }",
    "defined('DB_NAME') or define('DB_NAME', 'or'); defined('DB_NAME') || define('DB_NAME', 'again');",
    "if (false): define('DB_NAME', 'a'); elseif (1 == '1'): define('DB_NAME', 'b'); else: endif;",
    "if (0) define('DB_NAME', 'a'); else if (0) define('DB_NAME', 'b'); else define('DB_NAME', 'c');",
    "function unused() { define('DB_NAME', 'never'); } define('DB_NAME', 'outside');",
    "define('DB_NAME', getenv('NO_SUCH_VARIABLE') ?: 'fallback');",
    "define('DB_NAME', $_ENV['NO_SUCH_VARIABLE'] ?? $_SERVER['NOR_THIS'] ?? 'fallback');",
    "define('DB_NAME', getenv('NO_SUCH_VARIABLE') !== false ? 'set' : 'unset');",
    "define('DB_NAME', isset($_ENV['NO_SUCH_VARIABLE']) ? 'set' : 'unset');",
    "$db = ['name' => 'in-array']; define('DB_NAME', trim(' ' . $db['name']));",
    "define('DB_NAME', sprintf('%s_%s', base64_decode('c2hvcA=='), 2));",
    "putenv('SITE_DB=put'); define('DB_NAME', getenv('SITE_DB'));",
    "foreach (['DB_NAME' => 'loop'] as $k => $v) { define($k, $v); } "
    "defined('DB_NAME') or define('DB_NAME', 'b');",
    "$n = ''; foreach (['a', 5 => 'b', 'c'] as $i => $part): $n .= $i . $part; endforeach; "
    "define('DB_NAME', $n);",
    "$db = ['name' => 'old']; $db['name'] = 'new'; define('DB_NAME', $db['name']);",
    "$n = 'old'; $GLOBALS['n'] = 'new'; define('DB_NAME', $n);",
    "$n = 'outer'; function f() { $n = 'inner'; return 1; } f(); define('DB_NAME', $n);",
    "class Other { const DB_NAME = 'class'; } try { } finally { define('DB_NAME', 'finally'); }",
    "@include __DIR__ . '/absent.php'; if (!defined('DB_NAME')) define('DB_NAME', 'no-local-file');",
    "?>\n<?php define('DB_NAME', 'päss?>wörd') ?>\n<?php",
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "parent/www").mkdir(parents=True)
    return tmp_path / "parent/www"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def configured(folder, code, env_file=None):
    write(folder / "wp-config.php", f"<?php\n{code}\n")
    return read_config(str(folder), env_file)


def site_with(folder, code):
    configured(folder, code)
    return Site(SiteSpec("test", "wordpress", "mysql://reader:wordpress@db/shop", "wp_", str(folder)))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("code", SPELLINGS)
def test_a_value_is_what_php_makes_of_it(folder, code, line_end):
    write(folder / "wp-config.php", f"\ufeff<?php\n{code}\n".replace("\n", line_end))
    script = "ob_start(); require 'wp-config.php'; ob_end_clean(); echo json_encode(DB_NAME);"
    php = subprocess.run([program("php"), "-n", "-r", script], cwd=folder, capture_output=True, check=True)
    assert read_config(str(folder)).required("DB_NAME") == json.loads(php.stdout)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=40))
def test_any_password_survives_single_quotes(tmp_path_factory, password):
    literal = password.replace("\\", "\\\\").replace("'", "\\'")
    config = configured(tmp_path_factory.mktemp("site"), f"{ACCOUNT} define('DB_PASSWORD', '{literal}');")
    assert database_url(config).password == password


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("localhost:/run/db.sock", ("localhost", None, "/run/db.sock")),
        (":/run/db.sock", ("localhost", None, "/run/db.sock")),
        ("localhost:3307:/run/db.sock", ("localhost", 3307, "/run/db.sock")),
        ("db:3307", ("db", 3307, None)),
        ("p:db", ("db", None, None)),
        ("[::1]:3307", ("::1", 3307, None)),
        ("::1", ("::1", None, None)),
    ],
)
def test_forms_of_db_host(folder, host, expected):
    url = database_url(configured(folder, f"{ACCOUNT} define('DB_HOST', '{host}');"))
    assert (url.host, url.port, url.query.get("unix_socket")) == expected


def test_variables_come_from_the_sites_or_the_given_env_file(folder, tmp_path):
    code = "define('DB_NAME', getenv('NAME')); define('DB_USER', $_ENV['LOGIN']);"
    write(folder / ".env", "\ufeffNAME=own\r\nexport LOGIN='${NAME} # literal'\r\n")
    write(tmp_path / "given.env", 'NAME="given-${NAME}"')
    assert configured(folder, code).required("DB_NAME") == "own"
    url = database_url(configured(folder, code, str(tmp_path / "given.env")))
    assert (url.database, url.username) == ("given-own", "${NAME} # literal")


@pytest.mark.parametrize(
    "value",
    ["getenv('OURS')", "'x' . $_SERVER['OURS']", "env('OURS')", "getenv_docker('OURS', 'example username')"],
)
def test_our_own_environment_is_never_read_and_the_variable_is_named(folder, monkeypatch, value):
    monkeypatch.setenv("OURS", "private")
    write(folder / ".env", "COPY=${OURS}")
    config = configured(folder, f"define('DB_NAME', {value}); define('DB_USER', getenv('COPY'));")
    assert "private" not in config.required("DB_USER")
    with pytest.raises(SiteError, match=r"DB_NAME .* variable OURS.*--env-file"):
        database_url(config)


def test_docker_defaults_and_secret_files(folder):
    write(folder / ".env", "WORDPRESS_DB_USER_FILE=user.txt")
    write(folder / "user.txt", "reader\n")
    code = """define('DB_NAME', getenv_docker('WORDPRESS_DB_NAME', 'wordpress'));
              define('DB_USER', getenv_docker('WORDPRESS_DB_USER', 'example username'));"""
    url = database_url(configured(folder, code))
    assert (url.database, url.username) == ("wordpress", "reader")


@pytest.mark.parametrize("start", [".", "web"])
@pytest.mark.parametrize(
    "variables", ["DB_NAME=shop\nDB_USER=reader\nDB_HOST=db:3307", "DATABASE_URL=mysql://reader@db:3307/shop"]
)
def test_bedrock(folder, start, variables):
    write(folder / ".env", variables)
    write(folder / "web/wp-config.php", "<?php require_once dirname(__DIR__) . '/config/application.php';")
    write(
        folder / "config/application.php",
        """<?php use Roots\\WPConfig\\Config;
        $root = dirname(__DIR__);
        Config::define('WP_CONTENT_DIR', $root . '/web' . '/app');
        Config::define('DB_NAME', env('DB_NAME')); Config::define('DB_USER', env('DB_USER'));
        Config::define('DB_HOST', env('DB_HOST') ?: 'localhost');
        $table_prefix = env('DB_PREFIX') ?: 'wp_';
        if (env('DATABASE_URL')) {
            $dsn = (object) parse_url(env('DATABASE_URL'));
            Config::define('DB_NAME', substr($dsn->path, 1)); Config::define('DB_USER', $dsn->user);
            Config::define('DB_HOST', isset($dsn->port) ? "{$dsn->host}:{$dsn->port}" : $dsn->host);
        }""",
    )
    config = read_config(str((folder / start).resolve()))
    url = database_url(config)
    assert (url.username, url.host, url.port, url.database) == ("reader", "db", 3307, "shop")
    assert (config.text("$table_prefix"), config.content_folder) == ("wp_", folder / "web/app")


def test_configuration_one_folder_up_unless_it_is_another_sites(folder):
    write(folder.parent / "wp-config.php", f"<?php {ACCOUNT}")
    assert read_config(str(folder)).required("DB_NAME") == "shop"
    write(folder.parent / "wp-settings.php", "<?php")
    with pytest.raises(SiteError, match=r"no readable wp-config\.php"):
        read_config(str(folder))


def test_a_private_folder_beside_the_site_is_read_but_not_a_neighbouring_site(folder):
    write(folder.parent / "private/db.php", "<?php define('DB_USER', 'own');")
    write(folder.parent / "neighbour/wp-config.php", "<?php define('DB_NAME', 'theirs');")
    config = configured(folder, "require '../private/db.php'; require '../neighbour/wp-config.php';")
    assert (config.text("DB_USER"), config.text("DB_NAME")) == ("own", "")


def test_includes_and_links_do_not_lead_out_of_the_parent_folder(folder, tmp_path):
    write(tmp_path / "outside.php", f"<?php {ACCOUNT}")
    write(tmp_path / "outside.env", "NAME=outside")
    (folder / ".env").symlink_to(tmp_path / "outside.env")
    config = configured(folder, f"require '{tmp_path}/outside.php'; define('COPY', getenv('NAME'));")
    assert {"DB_NAME", "COPY"}.isdisjoint(config.settings)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (
            "if ($_SERVER['HTTP_HOST'] === 'a') { define('DB_NAME', 'a'); } else { define('DB_NAME', 'b'); }",
            "line 2",
        ),
        ("define('DB_NAME', shell_exec('touch ran'));", r"shell_exec\(\), which is not run"),
        ("$a = 'xx';" + "$a .= $a;" * 60 + "define('DB_NAME', $a);", "longer than"),
        ("define('DB_NAME', " + "(" * 5000 + "1" + ")" * 5000 + ");", "nested too deeply"),
        ("#" * 300_000, "larger than 256 KB"),
        ("define('DB_NAME' 'oops';", "syntax error"),
    ],
    ids=["condition", "call", "doubling", "deep", "large", "malformed"],
)
def test_what_cannot_be_known_is_refused_with_the_cause(folder, code, cause):
    with pytest.raises(SiteError, match=cause):
        database_url(configured(folder, code))


FALLBACK = "\nif (!defined('DB_NAME')) { define('DB_NAME', $name); }"


@pytest.mark.parametrize(
    "code",
    [
        "foreach (parse_ini_file('db.ini') as $key => $value) define($key, $value);",
        "foreach (['a', 'b'] as $name) { break; }",
        "$keys = ['A', 'DB_NAME']; for ($i = 0; $i < 2; $i++) { define($keys[$i], 'x'); }",
        "while (more()) { $name = 'x'; }",
        "do { define('DB_NAME', 'x'); } while (0);",
        "switch (gethostname()) { case 'a': $name = 'x'; }",
        "match (gethostname()) { 'a' => define('DB_NAME', 'x'), default => 0 };",
        "gethostname() === 'a' && define('DB_NAME', 'x');",
        "gethostname() ? define('DB_NAME', 'x') : 0;",
        "if (gethostname()) { return; }",
        "if (gethostname()) define('STAGE', 1); if (defined('STAGE')) $name = 'x';",
        "if (getenv('STAGE') === 'live') { $name = 'x'; }",
        "$stage = $_ENV['STAGE']; if ($stage) { define('DB_NAME', 'x'); }",
        "load(); function load() { require __DIR__ . '/local.php'; }",
        "function set($key, $value) { define($key, $value); } set('DB_NAME', 'x');",
        "function set() { global $name; $name = 'x'; set(); } set();",
        "(function () { define('DB_NAME', 'x'); })();",
        "class Env { static function load() { define('DB_NAME', 'x'); } } Env::load();",
        "class Env { function __construct() { define('DB_NAME', 'x'); } } new Env();",
        "call_user_func('define', 'DB_NAME', 'x');",
        "eval(file_get_contents('more.txt'));",
        "extract(['name' => 'x']);",
        "[$name] = ['x'];",
        "$other = &$name; $other = 'x';",
        "$which = 'name'; $$which = 'x';",
        "preg_match('/x/', 'x', $name);",
        "$name = ['a' => 'x'][gethostname()] ?? $name;",
        "require '/etc/no-such-folder/db.php';",
        "include gethostname() . '.php';",
        "if (file_exists('{outside}')) { include '{outside}'; }",
    ],
)
def test_code_that_could_choose_another_database_is_refused_by_line(folder, tmp_path, code):
    for file in (folder / "local.php", tmp_path / "outside.php"):
        write(file, "<?php define('DB_NAME', 'x');")
    code = code.replace("{outside}", str(tmp_path / "outside.php"))
    config = configured(folder, f"$name = 'fallback'; define('DB_USER', 'reader');\n{code}{FALLBACK}")
    with pytest.raises(SiteError, match=r"DB_NAME .*line 3 of wp-config\.php.*--db-url"):
        database_url(config)


def test_a_password_from_an_unread_file_is_not_taken_for_empty(folder):
    with pytest.raises(SiteError, match=r"DB_PASSWORD .* /etc/site/secret\.php, which line 2 .*--db-url"):
        database_url(
            configured(folder, f"{ACCOUNT} define('DB_HOST', 'db'); include '/etc/site/secret.php';")
        )


def test_code_that_cannot_change_the_database_is_no_obstacle(folder):
    code = f"""if ($_SERVER['HTTP_X_FORWARDED_PROTO'] === 'https') {{ $_SERVER['HTTPS'] = 'on'; }}
        foreach (headers_list() as $header) {{ header_remove($header); }}
        {ACCOUNT} define('DB_HOST', 'db'); define('DB_PASSWORD', 'pw');
        @include_once '/var/lib/host/before.php'; $table_prefix = 'own_'; define('WP_DEBUG', true);
        require_once ABSPATH . 'wp-settings.php'; $table_prefix = 'late_';
        include '/var/lib/host/after.php';"""
    config = configured(folder, code)
    assert database_url(config).render_as_string(False) == "mysql://reader:pw@db/shop"
    assert (config.text("$table_prefix"), config.is_on("WP_DEBUG")) == ("own_", True)


def test_with_an_env_file_a_variable_that_it_lacks_is_unset(folder):
    write(folder / ".env", "OTHER=1")
    with pytest.raises(SiteError, match=r"does not set DB_NAME while no env file sets LIVE.*--db-url"):
        database_url(configured(folder, f"if (getenv('LIVE')) {{ {ACCOUNT} }}"))


def test_loops_within_loops_are_given_up(folder):
    with pytest.raises(SiteError, match="runs too long"):
        configured(folder, "$a = [1, 2, 3, 4, 5, 6, 7, 8];" + "foreach ($a as $b) " * 12 + "$c = $b;")


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        ("$this->db = $this->db . '_live';", "site_live"),
        ("foreach (['db' => 'looped'] as $key => $value) { $this->$key = $value; }", "looped"),
        ("$this->password = vault('db');", r"password .* line 3 .*vault\(\).*--db-url"),
        ("$this->password = getenv('PW');", r"password .* variable PW.*--db-url"),
        ("foreach (parse_ini_file('a') as $key => $value) $this->$key = $value;", r"line 3 .*--db-url"),
        ("require '/etc/joomla/db.php';", r"/etc/joomla/db\.php, which line 3 .*--db-url"),
    ],
)
def test_joomlas_constructor_is_followed_or_named(folder, body, outcome):
    code = "<?php class JConfig {\npublic $db = 'site', $user = 'reader', $password = '', $host = 'db';\n"
    write(folder / "configuration.php", f"{code}function __construct() {{ {body} }} }}")
    if outcome.isidentifier():
        assert database_url(read_config(str(folder))).database == outcome
    else:
        with pytest.raises(SiteError, match=outcome):
            database_url(read_config(str(folder)))


@given(st.lists(st.sampled_from([*" ".join(SPELLINGS).split(), *"()[]{};,'\"\n"]), max_size=25))
def test_no_jumble_of_php_crashes_the_reader(tmp_path_factory, words):
    config = configured(tmp_path_factory.mktemp("site"), f"{ACCOUNT}\n" + " ".join(words))
    assert config.kind == "wordpress"


def test_joomla_properties_and_encryption(folder):
    write(
        folder / "configuration.php",
        """<?php final class JConfig { public $dbtype = 'pgsql'; var $host = "db:5433";
        public string $user = 'reader', $db = 'site'; public $password = 'it\\'s';
        public $dbencryption = 1; public $dbsslverifyservercert = true; public $dbsslca = '/etc/ca.pem'; }""",
    )
    url = database_url(read_config(str(folder)))
    assert (url.drivername, url.host, url.port, url.password) == ("postgresql", "db", 5433, "it's")
    assert url.query == {"ssl_mode": "verify_identity", "ssl_ca": "/etc/ca.pem"}


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("true", "wp-content/debug.log"),
        ("'1'", "wp-content/debug.log"),
        ("__DIR__ . '/logs/php.log'", "logs/php.log"),
        ("ABSPATH . 'php.log'", "php.log"),
        ("'../php.log'", None),
        ("__FILE__", None),
    ],
)
def test_the_debug_log_stays_in_the_sites_folder(folder, setting, expected):
    assert site_with(folder, f"define('WP_DEBUG_LOG', {setting});").debug_log == (
        expected and folder / expected
    )


def test_a_debug_log_that_links_outside_is_not_offered(folder, tmp_path):
    (folder / "wp-content").mkdir()
    (folder / "wp-content/debug.log").symlink_to(tmp_path / "other.log")
    assert site_with(folder, ACCOUNT).debug_log is None


def test_a_pipe_in_place_of_an_env_file_is_not_waited_for(folder):
    os.mkfifo(folder / ".env")
    assert configured(folder, ACCOUNT).required("DB_NAME") == "shop"


def test_configured_secrets_are_scrubbed_but_ordinary_words_are_not(folder):
    site = site_with(folder, "define('AUTH_SALT', 'x7!Kq-salty'); define('DB_PASSWORD', 'wordpress');")
    assert site.scrub("wordpress said x7!Kq-salty") == "wordpress said ***withheld***"
