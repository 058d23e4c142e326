"""WordPress's own tables, with the columns that every supported version has."""

from phpclaw_admin.sites.tables import site_table

posts = site_table(
    "posts",
    "ID post_author post_date post_date_gmt post_content post_title post_excerpt post_status "
    "comment_status ping_status post_password post_name to_ping pinged post_modified post_modified_gmt "
    "post_content_filtered post_parent guid menu_order post_type post_mime_type comment_count",
)
postmeta = site_table("postmeta", "meta_id post_id meta_key meta_value")
comments = site_table(
    "comments",
    "comment_ID comment_post_ID comment_author comment_author_email comment_author_url comment_author_IP "
    "comment_date comment_date_gmt comment_content comment_karma comment_approved comment_agent "
    "comment_type comment_parent user_id",
)
commentmeta = site_table("commentmeta", "meta_id comment_id meta_key meta_value")
terms = site_table("terms", "term_id name slug term_group")
termmeta = site_table("termmeta", "meta_id term_id meta_key meta_value")
term_taxonomy = site_table("term_taxonomy", "term_taxonomy_id term_id taxonomy description parent count")
term_relationships = site_table("term_relationships", "object_id term_taxonomy_id term_order")
options = site_table("options", "option_id option_name option_value autoload")

users = site_table(
    "users",
    "ID user_login user_pass user_nicename user_email user_url user_registered user_activation_key "
    "user_status display_name",
    shared=True,
)
usermeta = site_table("usermeta", "umeta_id user_id meta_key meta_value", shared=True)

# Only a network has these.
sitemeta = site_table("sitemeta", "meta_id site_id meta_key meta_value", shared=True)
blogs = site_table(
    "blogs",
    "blog_id site_id domain path registered last_updated public archived mature spam deleted lang_id",
    shared=True,
)
