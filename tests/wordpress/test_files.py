"""Plugins and media, with and without the site's files."""

from phpclaw_admin.demo.wordpress import Plugin
from tests.support.wordpress_calls import HOME, YESTERDAY, ask, column, rows, warnings_of

FORMS = Plugin("forms", "Forms", "1.0", "Acme", "", new_version="1.1")


def test_plugin_headers_are_read_as_wordpress_reads_them(on_disk):
    with on_disk.writing([FORMS]):
        pass
    header = "\ufeff<?php\r/*\r * plugin name: Forms &amp; More\r * Version: 1.0 \r * Author: <a>Acme</a> */"
    on_disk.write_file("wp-content/plugins/forms/forms.php", header)
    on_disk.write_file("wp-content/plugins/single.php", "<?php // Plugin Name: Single ?>")
    for ignored in ("index.php", "forms/helper.php"):
        on_disk.write_file(f"wp-content/plugins/{ignored}", "<?php")
    for ignored in ("forms/vendor/deep.php", ".hidden/a.php"):
        on_disk.write_file(f"wp-content/plugins/{ignored}", "<?php // Plugin Name: No")
    envelope = ask(
        on_disk, "wp_plugins", columns=["name", "slug", "version", "author", "active", "update_available"]
    )
    assert [tuple(row.values()) for row in envelope["data"]["plugins"]] == [
        ("Forms & More", "forms", "1.0", "Acme", True, "1.1"),
        ("Single", "single", "", "", False, False),
    ]
    assert warnings_of(envelope) == ["UNTRUSTED_CONTENT"]
    counts = ask(on_disk, "wp_plugins", aggregate=True, search="FORM")["data"]
    assert counts == {"total": 1, "active": 1, "inactive": 0, "update_available": 1}


def test_a_plugin_linked_from_outside_the_site_is_not_read(on_disk, tmp_path):
    with on_disk.writing([FORMS]):
        pass
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/forms.php").write_text("<?php // Plugin Name: Outside")
    on_disk.write_file("wp-content/plugins/index.php", "").with_name("forms").symlink_to(
        tmp_path / "elsewhere"
    )
    envelope = ask(on_disk, "wp_plugins")
    assert envelope["data"]["plugins"] == [
        {"name": "Forms", "version": "1.0", "active": True, "author": None}
    ]
    assert "FILES_UNAVAILABLE" in warnings_of(envelope)


def test_without_a_record_of_updates_none_are_claimed_to_be_absent(blank):
    with blank.writing([FORMS]) as site:
        del site.options["_site_transient_update_plugins"]
    assert "UPDATES_UNKNOWN" in warnings_of(ask(blank, "wp_plugins", aggregate=True))
    assert column("status", blank, "site_health", check="updates") == ["unknown"]


def add_file(site, file, mime_type="image/png"):
    meta = {"_wp_attached_file": file, "_wp_attachment_metadata": {"filesize": 2048}}
    site.add_post("attachment", "File", YESTERDAY, status="inherit", post_mime_type=mime_type, meta=meta)


def test_sizes_come_from_the_files_when_the_uploads_are_in_reach(on_disk):
    with on_disk.writing() as site:
        for file in ("2026/there.png", "2026/gone.png", "../../wp-config.php"):
            add_file(site, file)
    sizes = {"columns": ["file_size"], "order": "ASC"}
    assert column("file_size", on_disk, "wp_media", **sizes) == ["2.0 KB"] * 3
    assert warnings_of(ask(on_disk, "wp_media", **sizes)) == ["FILES_UNAVAILABLE"]
    on_disk.write_file("wp-content/uploads/2026/there.png", b"x" * 1536)
    assert column("file_size", on_disk, "wp_media", **sizes) == ["1.5 KB", None, None]


def test_media_is_found_by_type_or_file_name_at_its_own_address(blank):
    with blank.writing() as site:
        site.options["upload_path"] = "files"
        add_file(site, "a.png")
        add_file(site, "price-list.pdf", "application/pdf")
    assert column("url", blank, "wp_media", mime_type="Image/*") == [f"{HOME}/files/a.png"]
    assert rows(blank, "wp_media", mime_type="pdf") == rows(blank, "wp_media", search="price-list") != []
    stats = ask(blank, "wp_media", aggregate=True)["data"]["stats"]
    assert stats == {
        "total": 2,
        "images": 1,
        "videos": 0,
        "audio": 0,
        "documents": 1,
        "other": 0,
        "unattached": 2,
    }
