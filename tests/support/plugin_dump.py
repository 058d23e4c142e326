"""The dump of a small WordPress site whose plugins left many places that nobody knows."""

EMAIL = "reader@private.example"
#: Shaped like a token, so it stays out until its key is opened.
TRACKING_CODE = "Zk8qT3vXw92LmN4pRs7Yb1Cd5Fg6Hj0K"


def write_plugin_dump(file, title="Dumped"):
    keys = ", ".join(f"(1, 'acme_field_{number:03}', '{TRACKING_CODE}')" for number in range(300))
    file.write_text(
        f"""
CREATE TABLE wp_options (option_name VARCHAR(191), option_value TEXT);
INSERT INTO wp_options VALUES ('blogname', '{title}');
CREATE TABLE wp_postmeta (post_id INT, meta_key VARCHAR(191), meta_value TEXT);
CREATE TABLE wp_posts (
  ID INT, post_parent INT, post_type TEXT, post_password TEXT, post_title TEXT, post_name TEXT,
  post_content TEXT, post_excerpt TEXT, post_content_filtered TEXT, guid TEXT
);
CREATE TABLE wp_users (ID INT, user_email VARCHAR(100), user_pass VARCHAR(255));
INSERT INTO wp_users VALUES (1, '{EMAIL}', 'hash');
INSERT INTO wp_posts (ID, post_parent, post_type, post_password) VALUES (1, 0, 'recipe', '');
INSERT INTO wp_postmeta VALUES {keys};
""",
        encoding="utf-8",
    )
    return file
