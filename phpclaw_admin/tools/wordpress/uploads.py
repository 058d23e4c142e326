"""Where a site keeps its uploaded files, and at which address."""

from dataclasses import dataclass
from pathlib import Path
from posixpath import basename

from phpclaw_admin.sites.paths import confined
from phpclaw_admin.tools.base import ToolContext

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
    moved = str(site.settings.get("UPLOADS") or stored.get("upload_path", "")).strip().rstrip("/")
    if moved and not moved.endswith(_USUAL_PATH):
        url, folder = f"{core_url}/{moved}", site.folder and site.folder / moved
    else:
        content_url = site.settings.get("WP_CONTENT_URL") or f"{core_url}/wp-content"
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
