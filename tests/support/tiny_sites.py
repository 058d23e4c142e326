"""The least that counts as a site, for tests of connecting rather than of content."""


def wordpress_sql(prefix, title):
    return f"""
CREATE TABLE {prefix}options (option_name VARCHAR(191), option_value TEXT);
INSERT INTO {prefix}options VALUES ('blogname', '{title}');
CREATE TABLE {prefix}postmeta (post_id INT, meta_key VARCHAR(191), meta_value TEXT);
CREATE TABLE {prefix}posts (
  ID INT, post_parent INT, post_type TEXT, post_password TEXT, post_title TEXT,
  post_content TEXT, post_excerpt TEXT, post_content_filtered TEXT
);
"""


def joomla_sql(prefix):
    return f"""
CREATE TABLE {prefix}extensions (extension_id INT, name TEXT, manifest_cache TEXT);
CREATE TABLE {prefix}content (id INT);
"""


def write_wp_config(folder, database, user, password, host, more=""):
    constants = {"DB_NAME": database, "DB_USER": user, "DB_PASSWORD": password, "DB_HOST": host}
    lines = "".join(f"define('{name}', '{value}');\n" for name, value in constants.items())
    (folder / "wp-config.php").write_text(f"<?php\n{lines}{more}\n$table_prefix = 'wp_';\n", encoding="utf-8")
