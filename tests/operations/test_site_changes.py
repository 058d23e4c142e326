"""An import takes time. What happens to the site meanwhile stands."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations import places, sites
from phpclaw_admin.sites.discovery import SiteRequest
from phpclaw_admin.sites.site import Site
from phpclaw_admin.store.database import db
from phpclaw_admin.store.sites import find_site, get_site, spec_of
from tests.support.plugin_dump import EMAIL, write_plugin_dump


@pytest.fixture
def copy(core, tmp_path):
    request = SiteRequest("copy", dump=write_plugin_dump(tmp_path / "dump.sql"))
    sites.add_site(request)
    return request


@pytest.fixture(params=["refresh", "edit"])
def import_again(request, copy):
    if request.param == "edit":
        return lambda progress=None: sites.edit_site(copy, progress)
    return lambda progress=None: sites.refresh_site("copy", progress)


@pytest.fixture
def meanwhile(core):
    """A progress callback that does the thing once, as another worker would."""

    def during_import(action):
        pending = [action]

        def elsewhere():
            with core.app.app_context():
                pending.pop()()

        def progress(done, total):
            if pending:
                with ThreadPoolExecutor(1) as pool:
                    pool.submit(elsewhere).result()

        return progress

    return during_import


def snapshots(core):
    return [file.read_bytes() for file in (core.home / "snapshots").glob("*.sqlite")]


def saved():
    db.session.remove()
    return (record := find_site("copy")) and spec_of(record)


def hide_emails():
    places.add_rules(get_site("copy"), "hide", ["users.user_email"])


def test_what_is_hidden_stays_out_of_a_new_snapshot(core, import_again):
    hide_emails()
    assert saved().snapshot_outdated
    assert [EMAIL.encode() in file for file in snapshots(core)] == [True]
    import_again()
    assert (saved().hidden, saved().snapshot_outdated) == (("users.user_email",), False)
    assert [EMAIL.encode() in file for file in snapshots(core)] == [False]


def test_a_call_that_began_before_an_import_still_finds_its_snapshot(copy, import_again):
    before = saved()
    write_plugin_dump(copy.dump, "Newer")
    import_again()
    assert Site(before).profile().title == "Newer"


def test_a_column_hidden_meanwhile_stays_hidden_and_asks_for_another_refresh(import_again, meanwhile):
    report = import_again(meanwhile(hide_emails))
    assert (saved().hidden, saved().snapshot_outdated) == (("users.user_email",), True)
    assert any("Refresh the site" in warning for warning in report.warnings)


def test_a_site_removed_meanwhile_stays_removed_and_leaves_no_file(core, import_again, meanwhile):
    with pytest.raises(InvalidError, match="removed meanwhile"):
        import_again(meanwhile(lambda: sites.remove_site("copy")))
    assert (saved(), snapshots(core)) == (None, [])


@pytest.mark.parametrize("removed_first", [False, True])
def test_a_newer_connection_is_not_overwritten(core, import_again, meanwhile, tmp_path, removed_first):
    newer = SiteRequest("copy", dump=write_plugin_dump(tmp_path / "newer.sql", "Newer"))

    def reconnect():
        if removed_first:
            sites.remove_site("copy")
        (sites.add_site if removed_first else sites.edit_site)(newer)

    with pytest.raises(InvalidError, match="meanwhile"):
        import_again(meanwhile(reconnect))
    assert (saved().dump, len(snapshots(core))) == (str(newer.dump), 1)
    assert sites.check_site("copy").profile.title == "Newer"


def test_of_two_sites_added_under_one_name_the_first_saved_stays(core, meanwhile, tmp_path):
    slow, quick = (
        SiteRequest("copy", dump=write_plugin_dump(tmp_path / f"{title}.sql", title))
        for title in ("Slow", "Quick")
    )
    with pytest.raises(InvalidError, match="already a site"):
        sites.add_site(slow, meanwhile(lambda: sites.add_site(quick)))
    assert (sites.check_site("copy").profile.title, len(snapshots(core))) == ("Quick", 1)
