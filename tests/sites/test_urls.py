"""Nothing in a database URL is accepted and then ignored."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.sites.urls import parse_url
from tests.support.tiny_sites import wordpress_sql

MYSQL = "mysql://reader:hunter2@db.example.com/shop"


@pytest.mark.parametrize(
    ("url", "words"),
    [
        (f"{MYSQL}?charset=latn1", "Did you mean latin1"),
        (f"{MYSQL}?charset=utf8mb5", "Did you mean utf8mb"),
        (f"{MYSQL}?charset=klingon", "one of utf8mb4"),
        (f"{MYSQL}?chraset=latin1", "Did you mean charset"),
        (f"{MYSQL}?hunter2", "only the parameters charset"),
        (f"{MYSQL}?ssl_mode=requried", "Did you mean required"),
        (f"{MYSQL}?ssl_mode=", "ssl_mode .* has no value"),
        (f"{MYSQL}?ssl", "ssl_mode .* has no value"),
        (f"{MYSQL}?ssl_mode=required&sslmode=disable", "two different values"),
        (f"{MYSQL}?ssl_key=/key.pem", "needs ssl_cert"),
        ("postgresql://reader@db.example.com/shop?charset=latin1", "utf8"),
        ("sqlite:///site.db?charset=latin1", "no parameters"),
    ],
)
def test_an_unknown_parameter_or_value_is_refused(url, words):
    with pytest.raises(SiteError, match=words) as caught:
        parse_url(url)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(("typed", "charset"), [("LATIN1", "latin1"), ("UTF-8", "utf8"), ("koi8-r", "koi8r")])
def test_a_charset_as_people_spell_it(typed, charset):
    assert parse_url(f"{MYSQL}?Charset={typed}").query == {"charset": charset}


@given(st.text("ab?&=#@:", min_size=1))
def test_no_part_of_a_password_is_taken_for_a_parameter(password):
    url = parse_url(f"mysql://reader:{password}@db.example.com/shop?charset=latin1")
    assert (url.password, url.query) == (password, {"charset": "latin1"})


def test_a_site_that_was_stored_with_a_misspelt_charset_still_opens(site_server):
    site_server.sql(wordpress_sql("wp_", "Kept"), database := site_server.create_database())
    spec = SiteSpec("old", "wordpress", site_server.url(database), "wp_")
    assert Site(replace(spec, database_url=f"{spec.database_url}?charset=latn1")).profile().title == "Kept"
