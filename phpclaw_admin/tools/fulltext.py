"""One row's whole text, a page at a time."""

from collections.abc import Iterator

from phpclaw_admin.tools.params import Integer
from phpclaw_admin.tools.results import COUNT, LISTING, N_, Result, ToolError, group

TEXT_PAGE = Integer("text_page", "For one id: 1 gives its full text, 2 the next part.", minimum=1)
TEXT_FIELDS = group(
    {"page": COUNT(hidden=True), "pages": COUNT(hidden=True), "content": LISTING(N_("Full text"))}
)
#: With its row and warnings, a page still reaches a small model whole.
PAGE_BYTES = 5000


def text_pages(text: str) -> Iterator[str]:
    """Joined, they are the text. A page ends between words where it can."""
    start = 0
    while True:
        page = text[start : start + PAGE_BYTES].encode()[:PAGE_BYTES].decode(errors="ignore")
        if start + len(page) == len(text):
            yield page
            return
        end = max(page.rfind(" "), page.rfind("\n")) + 1 or len(page)
        yield page[:end]
        start += end


def add_text(result: Result, text: str, number: int) -> None:
    pages = list(text_pages(text))
    if number > len(pages):
        raise ToolError("INVALID_ARGUMENT", f"text_page must be at most {len(pages)} for this text.")
    result.data["text"] = {"page": number, "pages": len(pages), "content": pages[number - 1]}
    if len(pages) > 1:
        following = f" text_page {number + 1} has the next." if number < len(pages) else ""
        result.warn("PARTIAL_TEXT", f"This is part {number} of {len(pages)} of the text.{following}")
