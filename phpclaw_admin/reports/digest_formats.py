"""A digest as Markdown, as HTML, and as a mail that holds both. Text from a site stays text in each."""

import re
from collections.abc import Iterator, Sequence
from email.errors import HeaderParseError
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import default

from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from rich.cells import cell_len

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.reports.digest import Digest, SiteDigest
from phpclaw_admin.reports.tables import Table

#: Line ends, terminal controls, and the marks that reorder text.
_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
#: An underscore inside a word is never emphasis, and hook names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&#~$]|(?<![^\W_])_|_(?![^\W_])")


def as_markdown(digest: Digest) -> str:
    blocks = [f"# {_escaped(digest.title)}"]
    if len(digest.sites) > 1:
        blocks.append(_markdown_table(digest.overview))
    for site in digest.sites:
        blocks += _markdown_site(site)
    return "\n\n".join(blocks) + "\n"


def as_html(digest: Digest) -> str:
    loader = PackageLoader("phpclaw_admin.reports", ".")
    pages = Environment(loader=loader, autoescape=True, finalize=_finalize, trim_blocks=True)
    return pages.get_template("digest.html").render(digest=digest) + "\n"


def as_email(digest: Digest, to: str) -> str:
    """For `sendmail -t`, which adds the sender. `to` is one address, or several between commas."""
    mail = EmailMessage(default.clone(cte_type="7bit"))
    try:
        mail["To"] = [Address(addr_spec=address.strip()) for address in to.split(",")]
    except (HeaderParseError, IndexError, ValueError):
        raise InvalidError(f"{to!r} is not an email address, or a list of them.", "to") from None
    mail["Subject"] = _one_line(digest.title)
    mail.set_content(as_markdown(digest))
    mail.add_alternative(as_html(digest), subtype="html")
    return mail.as_string()


def _markdown_site(site: SiteDigest) -> Iterator[str]:
    yield f"## {_escaped(site.heading)}"
    yield from map(_escaped, site.notes)
    for section in site.sections:
        yield f"### {section.title}"
        yield from map(_markdown_table, section.tables)
        yield from map(_escaped, section.notes)


def _markdown_table(table: Table) -> str:
    """Padded, since most who get it by mail read it as plain text."""
    rows = [[_escaped(heading.label) for heading in table.headings]]
    rows += [[_escaped(cell.text) for cell in cells] for _, cells in table.shown()]
    widths = [min(60, max(3, *map(cell_len, column))) for column in zip(*rows, strict=True)]
    to_right = [heading.is_number for heading in table.headings]

    def line(cells: Sequence[str]) -> str:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True))
        sides = zip(cells, gaps, to_right, strict=True)
        return f"| {' | '.join(gap + cell if right else cell + gap for cell, gap, right in sides)} |"

    rule = [
        "-" * (width - 1) + (":" if right else "-") for width, right in zip(widths, to_right, strict=True)
    ]
    return "\n".join(map(line, (rows[0], rule, *rows[1:])))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _one_line(text))


def _finalize(value: object) -> str:
    return value if isinstance(value, Markup) else _one_line(value)


def _one_line(value: object) -> str:
    return _CONTROLS.sub(" ", str(value)).strip()
