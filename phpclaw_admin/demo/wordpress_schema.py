"""The tables of WordPress and Action Scheduler, with their own columns and keys."""

from phpclaw_admin.demo.schema import TableSpec, bigint, integer, longtext, moment, varchar


def meta_table(name: str, owner: str, first: str = "meta_id") -> TableSpec:
    fields = {first: bigint(), owner: bigint(), "meta_key": varchar(255, None), "meta_value": longtext(None)}
    return TableSpec(name, fields, keys={owner: owner, "meta_key": "meta_key(191)"})


POSTS = TableSpec(
    "posts",
    {
        "ID": bigint(),
        "post_author": bigint(),
        "post_date": moment(),
        "post_date_gmt": moment(),
        "post_content": longtext(),
        "post_title": longtext(),
        "post_excerpt": longtext(),
        "post_status": varchar(20, "publish"),
        "comment_status": varchar(20, "open"),
        "ping_status": varchar(20, "open"),
        "post_password": varchar(255),
        "post_name": varchar(200),
        "to_ping": longtext(),
        "pinged": longtext(),
        "post_modified": moment(),
        "post_modified_gmt": moment(),
        "post_content_filtered": longtext(),
        "post_parent": bigint(),
        "guid": varchar(255),
        "menu_order": integer(),
        "post_type": varchar(20, "post"),
        "post_mime_type": varchar(100),
        "comment_count": integer(),
    },
    keys={
        "post_name": "post_name(191)",
        "type_status_date": "post_type post_status post_date ID",
        "post_parent": "post_parent",
        "post_author": "post_author",
        "type_status_author": "post_type post_status post_author",
    },
)
COMMENTS = TableSpec(
    "comments",
    {
        "comment_ID": bigint(),
        "comment_post_ID": bigint(),
        "comment_author": varchar(255),
        "comment_author_email": varchar(100),
        "comment_author_url": varchar(200),
        "comment_author_IP": varchar(100),
        "comment_date": moment(),
        "comment_date_gmt": moment(),
        "comment_content": longtext(),
        "comment_karma": integer(),
        "comment_approved": varchar(20, "1"),
        "comment_agent": varchar(255),
        "comment_type": varchar(20, "comment"),
        "comment_parent": bigint(),
        "user_id": bigint(),
    },
    keys={
        "comment_post_ID": "comment_post_ID",
        "comment_approved_date_gmt": "comment_approved comment_date_gmt",
        "comment_date_gmt": "comment_date_gmt",
        "comment_parent": "comment_parent",
        "comment_author_email": "comment_author_email(10)",
        "woo_idx_comment_type": "comment_type",
    },
)
USERS = TableSpec(
    "users",
    {
        "ID": bigint(),
        "user_login": varchar(60),
        "user_pass": varchar(255),
        "user_nicename": varchar(50),
        "user_email": varchar(100),
        "user_url": varchar(100),
        "user_registered": moment(),
        "user_activation_key": varchar(255),
        "user_status": integer(),
        "display_name": varchar(250),
    },
    keys={"user_login_key": "user_login", "user_nicename": "user_nicename", "user_email": "user_email"},
)
OPTIONS = TableSpec(
    "options",
    {
        "option_id": bigint(),
        "option_name": varchar(191),
        "option_value": longtext(),
        "autoload": varchar(20, "on"),
    },
    keys={"option_name": "option_name", "autoload": "autoload"},
    unique=["option_name"],
)
TERMS = TableSpec(
    "terms",
    {"term_id": bigint(), "name": varchar(200), "slug": varchar(200), "term_group": integer()},
    keys={"slug": "slug(191)", "name": "name(191)"},
)
TERM_TAXONOMY = TableSpec(
    "term_taxonomy",
    {
        "term_taxonomy_id": bigint(),
        "term_id": bigint(),
        "taxonomy": varchar(32),
        "description": longtext(),
        "parent": bigint(),
        "count": integer(),
    },
    keys={"term_id_taxonomy": "term_id taxonomy", "taxonomy": "taxonomy"},
    unique=["term_id_taxonomy"],
)
TERM_RELATIONSHIPS = TableSpec(
    "term_relationships",
    {"object_id": bigint(), "term_taxonomy_id": bigint(), "term_order": integer()},
    primary="object_id term_taxonomy_id",
    keys={"term_taxonomy_id": "term_taxonomy_id"},
)
POSTMETA = meta_table("postmeta", "post_id")
COMMENTMETA = meta_table("commentmeta", "comment_id")
TERMMETA = meta_table("termmeta", "term_id")
USERMETA = meta_table("usermeta", "user_id", "umeta_id")

WORDPRESS_TABLES = (
    *(POSTS, POSTMETA, COMMENTS, COMMENTMETA, USERS, USERMETA, OPTIONS),
    *(TERMS, TERM_TAXONOMY, TERM_RELATIONSHIPS, TERMMETA),
)

SCHEDULED_ACTIONS = TableSpec(
    "actionscheduler_actions",
    {
        "action_id": bigint(),
        "hook": varchar(191),
        "status": varchar(20),
        "scheduled_date_gmt": moment(),
        "scheduled_date_local": moment(),
        "priority": integer(10),
        "args": varchar(191, "[]"),
        "schedule": longtext(None),
        "group_id": bigint(),
        "attempts": integer(),
        "last_attempt_gmt": moment(),
        "last_attempt_local": moment(),
        "claim_id": bigint(),
        "extended_args": longtext(None),
    },
    keys={
        "hook_status_scheduled_date_gmt": "hook(163) status scheduled_date_gmt",
        "status_scheduled_date_gmt": "status scheduled_date_gmt",
        "status_last_attempt_gmt": "status last_attempt_gmt",
    },
)
