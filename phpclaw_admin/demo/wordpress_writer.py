"""Add users, posts, terms and comments to a new site, stored as WordPress stores them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from phpclaw_admin.demo import wordpress_schema as wp
from phpclaw_admin.demo.schema import ZERO_DATE, TableSpec
from phpclaw_admin.demo.words import Person, slugify
from phpclaw_admin.demo.writer import SiteWriter
from phpclaw_admin.sites.phpvalues import serialize

Meta = Mapping[str, object] | None


class WordPressWriter:
    """Times carry their zone. Other keyword arguments are raw columns. Call `finish` last."""

    def __init__(self, rows: SiteWriter, home: str, timezone: str) -> None:
        self.rows = rows
        self.home = home
        self.timezone = ZoneInfo(timezone)
        #: Written by `finish`, so a later step may replace or extend one.
        self.options: dict[str, object] = {"home": home, "siteurl": home, "timezone_string": timezone}
        self._terms: dict[int, dict[str, object]] = {}
        self._term_counts: Counter[int] = Counter()
        rows.create(*wp.WORDPRESS_TABLES, wp.SCHEDULED_ACTIONS)

    def add_user(self, who: Person, role: str, registered: datetime, meta: Meta = None) -> int:
        user_id = self.rows.add(
            wp.USERS,
            user_login=who.login,
            # No password has this hash, so nobody can sign in as a generated user.
            user_pass="*",
            user_nicename=slugify(who.login),
            user_email=who.email,
            user_registered=registered.astimezone(UTC),
            display_name=who.name,
        )
        standard = {
            "first_name": who.first_name,
            "last_name": who.last_name,
            f"{self.rows.prefix}capabilities": {role: True},
        }
        self.add_meta(wp.USERMETA, user_id, standard | dict(meta or {}))
        return user_id

    def add_term(self, taxonomy: str, name: str, parent: int = 0, description: str = "") -> int:
        """The id is both the `term_id` and the `term_taxonomy_id`."""
        term_id = self.rows.add(wp.TERMS, name=name.replace("&", "&amp;"), slug=slugify(name))
        self._terms[term_id] = {"taxonomy": taxonomy, "parent": parent, "description": description}
        return term_id

    def add_post(
        self,
        post_type: str,
        title: str,
        when: datetime,
        *,
        status: str = "publish",
        terms: Sequence[int] = (),
        meta: Meta = None,
        **columns: object,
    ) -> int:
        local, utc = when.astimezone(self.timezone), when.astimezone(UTC)
        standard = {
            "post_author": 1,
            "post_date": local,
            "post_date_gmt": ZERO_DATE if status in ("draft", "pending") else utc,
            "post_modified": local,
            "post_modified_gmt": utc,
            "post_name": slugify(title),
        }
        post_id = self.rows.add(
            wp.POSTS, post_type=post_type, post_title=title, post_status=status, **standard | columns
        )
        for term_id in terms:
            self.rows.add(wp.TERM_RELATIONSHIPS, object_id=post_id, term_taxonomy_id=term_id)
            self._term_counts[term_id] += status == "publish"
        self.add_meta(wp.POSTMETA, post_id, meta)
        return post_id

    def add_comment(
        self, post_id: int, who: Person, text: str, when: datetime, *, meta: Meta = None, **columns: object
    ) -> int:
        """The post's `comment_count` is the caller's to give."""
        standard = {"comment_author": who.name, "comment_author_email": who.email}
        comment_id = self.rows.add(
            wp.COMMENTS,
            comment_post_ID=post_id,
            comment_content=text,
            comment_date=when.astimezone(self.timezone),
            comment_date_gmt=when.astimezone(UTC),
            **standard | columns,
        )
        self.add_meta(wp.COMMENTMETA, comment_id, meta)
        return comment_id

    def add_meta(self, table: TableSpec, owner_id: int, meta: Meta) -> None:
        owner = {list(table.fields)[1]: owner_id}
        for key, value in (meta or {}).items():
            self.rows.add(table, meta_key=key, meta_value=_stored_text(value), **owner)

    def finish(self) -> None:
        for term_id, term in self._terms.items():
            count = self._term_counts[term_id]
            self.rows.add(wp.TERM_TAXONOMY, term_taxonomy_id=term_id, term_id=term_id, count=count, **term)
        for name, value in self.options.items():
            autoload = "off" if "_transient_" in name else "on"
            self.rows.add(wp.OPTIONS, option_name=name, option_value=_stored_text(value), autoload=autoload)


def _stored_text(value: object) -> str:
    return serialize(value) if isinstance(value, dict | list | tuple) else str(value)
