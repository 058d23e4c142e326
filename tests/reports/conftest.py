from tests.insight.conftest import altered_blog, hanging_site, stopped_site
from tests.web.chat.conftest import drawing, drawing_app

__all__ = ["altered_blog", "drawing", "drawing_app", "hanging_site", "stopped_site"]
