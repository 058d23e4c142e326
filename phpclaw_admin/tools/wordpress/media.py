"""wp_media: the media library."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from posixpath import basename
from typing import Any

from sqlalchemy import ColumnElement, Select, func, not_, or_, select

from phpclaw_admin.sites.paths import confined
from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.wordpress_tables import postmeta, posts
from phpclaw_admin.tools import results as t
from phpclaw_admin.tools import tabletool
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import Column, Filter, Page, Query, Row, Sort, search_param
from phpclaw_admin.tools.params import Arguments, Flag, Integer, Text
from phpclaw_admin.tools.public_only import sees_unpublished, warn_public_only
from phpclaw_admin.tools.results import N_, Result
from phpclaw_admin.tools.tabletool import TableTool, count_by, count_rows, date_filters, equal_filter
from phpclaw_admin.tools.translations import Ties, warn_translations, wordpress_ties
from phpclaw_admin.tools.wordpress import visibility
from phpclaw_admin.tools.wordpress.keywords import matches_keywords, occurs_in
from phpclaw_admin.tools.wordpress.stored import as_int, meta_value
from phpclaw_admin.tools.wordpress.text import human_size, plain_text

_USUAL_PATH = "wp-content/uploads"


@dataclass(frozen=True)
class Uploads:
    url: str
    #: None when the folder cannot be seen from here.
    folder: Path | None

    def link(self, file: str) -> str:
        """`file` is an attachment's `_wp_attached_file`."""
        return file if "://" in file else f"{self.url}/{_relative(file)}"

    def size_of(self, file: str) -> int | None:
        path = self.folder and confined(_relative(file), self.folder)
        try:
            return path.stat().st_size if path and path.is_file() else None
        except OSError:
            return None


def uploads_of(context: ToolContext) -> Uploads:
    """As `wp_upload_dir` works it out."""
    site = context.site
    stored = context.db.options("upload_path", "upload_url_path")
    core_url = context.profile.admin_url.removesuffix("/wp-admin")
    moved = str(context.db.settings.get("UPLOADS") or stored.get("upload_path", "")).strip().rstrip("/")
    if moved and not moved.endswith(_USUAL_PATH):
        url, folder = f"{core_url}/{moved}", site.folder and site.folder / moved
    else:
        content_url = context.db.settings.get("WP_CONTENT_URL") or f"{core_url}/wp-content"
        url, folder = f"{content_url}/uploads", site.content_folder and site.content_folder / "uploads"
    url = stored.get("upload_url_path", "").rstrip("/") or url
    if (site.spec.blog_id or 1) > 1:
        url, folder = f"{url}/sites/{site.spec.blog_id}", folder and folder / f"sites/{site.spec.blog_id}"
    folder = confined(folder, site.folder) if folder and site.folder else None
    return Uploads(url, folder if folder and folder.is_dir() else None)


def _relative(file: str) -> str:
    """Very old sites stored a file's whole path."""
    relative = file.rpartition(f"{_USUAL_PATH}/")[2]
    return basename(relative) if relative.startswith("/") else relative


_FAMILIES = {"image": "images", "video": "videos", "audio": "audio", "application": "documents"}
_EVERYDAY_TYPES = {"pdf": "application/pdf", "document": "application"} | {
    plural: family for family, plural in _FAMILIES.items()
}
_SORT_KEYS = {
    "date": posts.c.post_date,
    "title": posts.c.post_title,
    "ID": posts.c.ID,
    "modified": posts.c.post_modified,
    "author": posts.c.post_author,
    "name": posts.c.post_name,
}
_FILE = func.coalesce(meta_value(postmeta, posts.c.ID, "_wp_attached_file"), "")
_ALT_TEXT = func.coalesce(meta_value(postmeta, posts.c.ID, "_wp_attachment_image_alt"), "")
_METADATA = meta_value(postmeta, posts.c.ID, "_wp_attachment_metadata")
_CAPTION = visibility.unprotected(posts.c.post_excerpt)
_DESCRIPTION = visibility.unprotected(posts.c.post_content)
_ATTACHMENTS = select(posts.c.ID, posts.c.guid, _FILE.label("file")).where(
    posts.c.post_type == "attachment", posts.c.post_status == "inherit"
)
_parent = posts.alias("parent_post")


def _has_mime_type(wanted: str, context: ToolContext) -> ColumnElement[bool]:
    names = (name.strip().removesuffix("/*").rstrip("/") for name in wanted.lower().split(","))
    stored = posts.c.post_mime_type
    return or_(
        *(
            stored == name if "/" in name else stored.startswith(f"{name}/", autoescape=True)
            for name in (_EVERYDAY_TYPES.get(name, name) for name in names)
        )
    )


def _lacks_alt_text(wanted: bool, context: ToolContext) -> ColumnElement[bool] | None:
    return _has_mime_type("image", context) & (_ALT_TEXT == "") if wanted else None


def _links(rows: Sequence[Row], context: ToolContext) -> list[str]:
    uploads = uploads_of(context)
    return [uploads.link(row["file"]) if row["file"] else row["guid"] for row in rows]


def _as_stored(metadata: Any) -> Any:
    """`_measured` works these values out, so the database cannot sort or add them."""
    return metadata


def _measured(row: Row, uploads: Uploads, encoding: str) -> Row:
    """The row with the columns that were selected as serialized metadata decoded."""
    facts = php_array(
        row.get("width") or row.get("height") or row.get("file_size") or row.get("bytes"), encoding
    )
    recorded = {name: as_int(facts.get(name)) or None for name in ("width", "height", "filesize")}
    size = uploads.size_of(row["file"]) if uploads.folder else recorded["filesize"]
    return {**row, **recorded, "bytes": size, "file_size": None if size is None else human_size(size)}


class WpMedia(TableTool):
    name = "wp_media"
    title = N_("Media")
    description = "List, search or count the images, videos and documents in the WordPress media library."
    kind = "wordpress"
    groups = ("content",)
    keywords = (
        *("media", "library", "image", "photo", "picture", "video", "audio", "pdf", "document", "upload"),
        *("uploaded", "attachment", "unattached", "alt text", "caption", "file size", "gallery", "logo"),
    )
    examples = (
        Example("What is in the media library?"),
        Example("How many images, videos and documents do we have?", {"aggregate": True}),
        Example("Which images have no alt text?", {"missing_alt": True}),
    )
    definitions = ("Unattached means not uploaded to a post. The file may still be in use.",)
    admin_link = "post.php?post={id}&action=edit"
    rows_key = "items"
    always = "id"
    maximum_limit = 100
    aggregate_ignores = ("mime_type", "post_parent")
    names = "title"
    period_params = ("date_after", "date_before")
    basis = N_("by date uploaded")
    fields = {"stats": t.group({}, each=t.COUNT), "by_mime_type": t.breakdown(t.TEXT, N_("By file type"))}
    columns = (
        Column("id", posts.c.ID, type=t.ID, default=True),
        Column("title", posts.c.post_title, type=t.TEXT, default=True, untrusted=True),
        Column("url", type=t.LINK(N_("Address")), load=_links, default=True),
        Column("mime_type", posts.c.post_mime_type, type=t.TEXT(N_("File type")), default=True),
        Column("date", posts.c.post_date, type=t.DATE, default=True),
        Column("file_size", _METADATA, _as_stored, type=t.TEXT),
        Column("width", _METADATA, _as_stored, type=t.QUANTITY),
        Column("height", _METADATA, _as_stored, type=t.QUANTITY),
        Column("modified", posts.c.post_modified, type=t.DATE),
        Column("alt_text", _ALT_TEXT, type=t.TEXT, untrusted=True),
        Column("caption", _CAPTION, plain_text, type=t.TEXT, untrusted=True),
        Column("description", _DESCRIPTION, lambda html: plain_text(html, 300), type=t.TEXT, untrusted=True),
        Column("post_parent", posts.c.post_parent, type=t.ID),
        Column("author", posts.c.post_author, type=t.ID, untrusted=True),
        Column("bytes", _METADATA, _as_stored, type=t.BYTES(N_("Size")), total=True),
    )
    filters = (
        Filter(
            Text("mime_type", "Such as image or application/pdf."),
            _has_mime_type,
            exact=True,
            known=tabletool.values_of(posts.c.post_mime_type),
        ),
        Filter(
            search_param("Keywords."),
            lambda text, _: matches_keywords(text, (posts.c.post_title, _CAPTION, _DESCRIPTION, _FILE)),
        ),
        equal_filter(Integer("post_parent", "0 for unattached.", minimum=0), posts.c.post_parent),
        equal_filter(Integer("author", "A user's id.", advertised=False, minimum=1), posts.c.post_author),
        *date_filters(posts.c.post_date),
        Filter(Flag("missing_alt", "Images without alt text."), _lacks_alt_text),
    )
    sort = Sort("date", "DESC", _SORT_KEYS)

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        if sees_unpublished(context):
            return _ATTACHMENTS
        hidden_parent = select(_parent.c.ID).where(
            posts.c.post_parent == _parent.c.ID, not_(visibility.is_public(_parent, context))
        )
        return _ATTACHMENTS.where(~hidden_parent.exists())

    def translations(self, context: ToolContext) -> Ties | None:
        return wordpress_ties(context)

    def fetch(self, query: Query, context: ToolContext) -> Page:
        page = super().fetch(query, context)
        if not query.wants("file_size", "bytes", "width", "height"):
            return page
        uploads = uploads_of(context)
        if uploads.folder is None and query.wants("file_size", "bytes"):
            message = "The uploads folder is out of reach, so sizes are those recorded at upload."
            page.warnings.append({"code": "FILES_UNAVAILABLE", "message": message})
        return replace(page, rows=[_measured(row, uploads, context.db.encoding) for row in page.rows])

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        matching = self.matching(arguments, context, without=[*self.aggregate_ignores, "search"])
        if arguments["search"]:
            matching = matching.where(occurs_in(arguments["search"], [posts.c.post_title]))
        warn_translations(matching, self.translations(context), context)
        by_mime_type = count_by(matching, posts.c.post_mime_type, context)
        by_family: Counter[str] = Counter()
        for mime_type, count in by_mime_type.items():
            by_family[_FAMILIES.get(mime_type.partition("/")[0], "other")] += count
        stats = {
            "total": by_family.total(),
            **{family: by_family[family] for family in (*_FAMILIES.values(), "other")},
            "unattached": count_rows(matching.where(posts.c.post_parent == 0), context),
        }
        return warn_public_only(Result({"stats": stats, "by_mime_type": by_mime_type}), context)
