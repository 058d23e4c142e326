"""A line of the log keeps its files, functions and words, and loses its values."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.tools.wordpress.loglines import shown_line
from tests.support.servers import program
from tests.support.wordpress_calls import ask, rows, warnings_of

AT = "[21-Dec-2026 10:00:00 UTC] "
WHERE = " in /var/www/html/wp-content/plugins/shop2/cart.php on line 12"
#: What is «so marked» is withheld, and the rest is shown as it stands.
MARKED = [
    "#1 user.php(106): wp_authenticate(«'admin', 'hunter2hunter'»)",
    "#0 /srv/my site/class-wpdb.php(1982): mysqli_real_connect(«Object(mysqli), 'first15letters...'»)",
    "#2 [internal function]: Acme\\Api->{closure}(«'a) b', 1234»)",
    "#3 /srv/a.php(3): {closure:/srv/a.php:2}(«'sesame'»)",
    "#4 C:\\www\\index.php(17): WP_Hook::run()",
    "#0  login(«admin, sesame») called at [/srv/a.php:10]",
    AT + "PHP   3. wp_signon(«$credentials = ['pw' => 'ses) ame']») /srv/wp-login.php:1300",
    AT + "PHP   1. {main}() /srv/index.php:0",
    "    0.0002     393472   2. login(«$p = 'sesame'») /srv/a.php:9",
    "            [0] => «sesame»",
    "    [file] => /srv/a.php",
    "    [function] => wp_authenticate",
    "    [args] => Array",
    "    «string(6) \"sesame\"»",
    "    'clave' => «'sesame',»",
    "«the second line of some value»",
    "  thrown" + WHERE,
    AT + "«sesame»",
    AT + "Kennwort: «sonnenblume»",
    AT + "SMTP password: «correct horse battery staple»",
    AT + "The password is «sesame»",
    AT + "Connecting as bob with «Tr0ub4dor&3» to the server",
    AT + 'Response from the gateway: «{"a":"sesame"}»',
    AT + "POST https://api.example.com/«v1/sesame?x=y» failed",
    AT + "Sync failed: the server did not answer",
    AT + "WordPress database error Duplicate entry «'sesame'»",
    AT + "WordPress database error Table 'shop.wp_2_log' doesn't exist for query SELECT * FROM log WHERE a = "
    "«'it's sesame'» made by require('wp-blog-header.php'), do_action('init'), WP_Hook->do_action",
    AT + "PHP Warning:  file_get_contents(https://example.com/«feed/sesame»): Failed to open stream: "
    "HTTP request failed" + WHERE,
    AT + "PHP Warning:  mysqli_real_connect(): (HY000/1045): Access denied for user «'bob'@'localhost'» "
    "(using password: YES)" + WHERE,
    AT + 'PHP Warning:  Undefined array key "billing_address_2"' + WHERE,
    AT + "PHP Warning:  Refused in mail.php with «Hunter2x» again" + WHERE,
    AT + "cURL error 28: Operation timed out after 5001 milliseconds",
    AT + "Cron reschedule event error for hook: wp_version_check, Error code: invalid_schedule",
    AT + "PHP Fatal error:  Uncaught TypeError: Unsupported operand types: string + int" + WHERE,
    AT + "PHP Deprecated:  Return type of Jar::offsetGet($key) should be compatible" + WHERE,
    AT + "PHP Notice:  Undefined index: token" + WHERE,
    AT + "PHP Warning:  Undefined variable $total" + WHERE,
    AT + 'PHP Warning:  Attempt to read property "ID" on null' + WHERE,
    AT + "PHP Warning:  require(/srv/v2/gone.php): Failed to open stream: No such file or directory" + WHERE,
    AT + "PHP Fatal error:  Uncaught Error: Call to undefined function wc_get_order() in /srv/a.php:3",
    AT + 'PHP Fatal error:  Uncaught Error: Class "Acme\\Cart" not found in /srv/a.php:3',
    AT + "PHP Fatal error:  Uncaught TypeError: count(): Argument #1 ($value) must be of type "
    "Countable|array, null given in /srv/a.php:3",
    AT + "PHP Fatal error:  Allowed memory size of 134217728 bytes exhausted "
    "(tried to allocate 20480 bytes)" + WHERE,
    AT + "PHP Fatal error:  Maximum execution time of 30 seconds exceeded" + WHERE,
    AT + 'PHP Parse error:  syntax error, unexpected token "}", expecting ";"' + WHERE,
    AT + "PHP Deprecated:  Creation of dynamic property WC_Cart::$coupon_total is deprecated" + WHERE,
]  # fmt: skip


@pytest.mark.parametrize("marked", MARKED)
def test_only_the_values_are_withheld(marked):
    before, _, rest = marked.partition("«")
    value, _, after = rest.partition("»")
    assert shown_line(before + value + after) == before + (WITHHELD if value else "") + after


TRACES = """<?php
function sign_in($name, $word, $more) {
    error_log(new Exception('Refused'));
    ob_start(); debug_print_backtrace(); var_dump(debug_backtrace()); error_log(ob_get_clean());
    foreach (['print_r', 'var_export'] as $dump) error_log($dump(debug_backtrace(), true));
    foreach (['json_encode', 'serialize'] as $dump) error_log($dump(debug_backtrace()));
    error_log(print_r(new Exception('Refused'), true));
    throw new RuntimeException('Refused', 0, new Exception('Earlier'));
}
sign_in('rosebud', "it's) sesame\\nopen wide", ['deep' => (object) ['pin' => 90210]]);
"""


def test_no_form_of_trace_that_php_writes_keeps_an_argument(on_disk):
    with on_disk.writing():
        log, script = on_disk.write_file("wp-content/debug.log", ""), on_disk.write_file("a.php", TRACES)
    settings = [f"-derror_log={log}", "-dlog_errors=1", "-dzend.exception_ignore_args=0"]
    subprocess.run([program("php"), "-n", *settings, script], capture_output=True, check=False)
    shown = "\n".join(map(shown_line, log.read_text().splitlines()))
    for value in ("rosebud", "sesame", "open wide", "90210"):
        assert value in log.read_text()
        assert value not in shown
        assert rows(on_disk, "read_log", search=value) == []
    assert f"#0 {script}(10): sign_in({WITHHELD})" in rows(on_disk, "read_log")
    assert "HIDDEN_DATA" in warnings_of(ask(on_disk, "read_log"))


@given(st.text("'\"()[], \\#:=>a1", max_size=12), st.text("'\"()[], \\#:=>a1", max_size=12))
def test_nothing_around_an_argument_lets_it_out(before, after):
    for frame in ("#1 a.php(2): f('{}')", "#1  f({}) called at [a.php:2]", AT + "PHP   2. f('{}') a.php:2"):
        assert "sesame" not in shown_line(frame.format(f"{before}sesame{after}"))
