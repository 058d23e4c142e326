"""A digest as a page, a mail, Markdown, plain text and CSV. Text from a site stays text in each."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from email.errors import HeaderParseError
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import default
from functools import cache

from flask_babel import force_locale
from jinja2 import Environment, PackageLoader, Template
from markupsafe import Markup
from rich.cells import cell_len

from phpclaw_admin.assets import STATIC
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.reports.all_sites import with_site
from phpclaw_admin.reports.cells import Cell, Source
from phpclaw_admin.reports.digest import Digest, SiteDigest
from phpclaw_admin.reports.digest_sections import Section
from phpclaw_admin.reports.layout import Facts, Remark, Text, Tiles
from phpclaw_admin.reports.spreadsheet import csv_bytes
from phpclaw_admin.reports.tables import SITE, Heading, Row, SiteNote, Table
from phpclaw_admin.tools.results import PLAIN

LOGO_FILE = "logo.png"
#: Line ends, terminal controls, and the marks that reorder text.
_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
#: An underscore inside a word is never emphasis, and hook names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&#~$]|(?<![^\W_])_|_(?![^\W_])")
#: What fits the width of a sheet of paper.
_MOST_COLUMNS = 6
_MOST_LINES = 30


def one_line(value: object) -> str:
    return _CONTROLS.sub(" ", str(value)).strip()


def as_sheet(digest: Digest, logo_url: str) -> Markup:
    """The part of a page that is the report. It needs report.css."""
    with force_locale("en"):
        return Markup(_template().render(digest=digest, logo_url=logo_url, is_whole=False))


def as_html(digest: Digest, *, for_mail: bool = False) -> str:
    """A document that loads nothing. Its styles are inline, because mail programs drop the rest."""
    from css_inline import CSSInliner

    logo_url = f"cid:{LOGO_FILE}" if for_mail else digest.letterhead.logo_as_url
    html = _template().render(digest=digest, logo_url=logo_url, is_whole=True)
    styles = (STATIC / "css" / "report.css").read_text("utf-8")
    return (
        str(
            CSSInliner(
                load_remote_stylesheets=False, extra_css=styles, keep_style_tags=True, minify_css=True
            ).inline(html)
        )
        + "\n"
    )


def as_markdown(digest: Digest) -> str:
    """For whoever runs the console, so it also says why a site did not answer."""
    sites = [replace(site, notes=[*site.notes, *filter(None, [site.cause])]) for site in digest.sites]
    return _Writing(_escaped, _markdown_table, "#").whole(replace(digest, sites=sites))


def as_text(digest: Digest) -> str:
    return _Writing(one_line, _text_table, "").whole(digest)


def as_email(digest: Digest, to: str) -> str:
    """For `sendmail -t`, which adds the sender. `to` is one address, or several between commas."""
    mail = EmailMessage(default.clone(cte_type="7bit"))
    try:
        mail["To"] = [Address(addr_spec=address.strip()) for address in to.split(",")]
    except (HeaderParseError, IndexError, ValueError):
        raise InvalidError(f"{to!r} is not an email address, or a list of them.", "to") from None
    mail["Subject"] = subject_of(digest)
    mail.set_content(as_text(digest))
    mail.add_alternative(as_html(digest, for_mail=True), subtype="html")
    if logo := digest.letterhead.logo:
        *_, page = mail.iter_parts()
        page.add_related(logo, "image", "png", cid=f"<{LOGO_FILE}>", disposition="inline")
    for name, content in csv_files(digest).items():
        mail.add_attachment(content, "text", "csv", filename=name, params={"charset": "utf-8"})
    return mail.as_string()


def subject_of(digest: Digest) -> str:
    # "=?" begins an encoded word, which a mail library would turn into any text, line ends included.
    return one_line(digest.title).replace("=?", "= ?")


def csv_files(digest: Digest) -> dict[str, bytes]:
    """By name. Those of the client report have a row for a site that gave no figures, and it holds none."""
    tables = {"figures": _figures(digest)} if digest.sites else {}
    for name in dict.fromkeys(name for site in digest.sites for part in site.sections for name in part.files):
        own = {
            site.name: part.files[name]
            for site in digest.sites
            for part in site.sections
            if name in part.files
        }
        rows = [
            row
            for site, its in own.items()
            if its.rows
            for row in with_site(site, its.rows[0].source, list(its.rows))[1]
        ]
        total = sum(its.total or len(its.rows) for its in own.values())
        tables[name] = Table("", rows, total=total, site_notes=list(_gaps(digest.sites)))
    for place, section in enumerate(digest.pinned, 1):
        tables |= {f"{place}-{name}": rows for name, rows in section.files.items()}
    period = digest.period
    stamp = str(period.last)[: 7 if period.is_month else 10] if period else str(digest.day)
    return {f"{stamp}-{name}.csv": csv_bytes(rows) for name, rows in tables.items() if rows.keys}


def _figures(digest: Digest) -> Table:
    rows = []
    for site in digest.sites:
        for section in site.sections:
            for row in section.figures if site.period else ():
                name, now, before, change, percent = row.values.values()
                values = {SITE: site.name, "section": section.title, "figure": name}
                values |= {"from": str(site.period.first), "to": str(site.period.last)}  # type: ignore[union-attr]
                values |= {"currency": row.currency_in("now"), "value": now, "before": before}
                rows.append(Row(values | {"change": change, "change_percent": percent}, Source(PLAIN)))
    return Table("", rows, site_notes=list(_gaps(digest.sites)))


def _gaps(sites: Sequence[SiteDigest]) -> Iterator[SiteNote]:
    for site in sites:
        failed = [section.in_brief for section in site.sections if section.failed]
        if told := " ".join([*site.notes, *failed]):
            yield SiteNote(site.name, told)


@cache
def _template() -> Template:
    loader = PackageLoader("phpclaw_admin.reports", ".")
    pages = Environment(
        loader=loader, autoescape=True, finalize=_finalize, trim_blocks=True, lstrip_blocks=True
    )
    pages.globals.update(fitted=_fitted, remarks_on=_remarks_on, lines_of=_lines_of)
    return pages.get_template("digest.html")


def _fitted(table: Table) -> tuple[list[Heading], list[list[Cell]], bool]:
    """Without the columns that are minor, or that there is no room for; and whether that loses anything."""
    minor = {key for row in table.rows for key in row.values if row.source.field.part(key).minor}
    places = [place for place, heading in enumerate(table.headings) if heading.key not in minor]
    if len(places) > _MOST_COLUMNS:
        named = {
            SITE,
            *(key for row in table.rows for key in (*row.source.field.by, row.source.field.measure)),
        }
        by_worth = sorted(places, key=lambda place: table.headings[place].key not in named)
        places = sorted(by_worth[:_MOST_COLUMNS])
    rows = [[cells[place] for place in places] for _, cells in table.shown()]
    changes = {key for row in table.rows for key in row.values if row.source.field.part(key).change_of}
    # A column of changes is set to the right even if none of them could be worked out.
    headings = [replace(each, is_number=each.is_number or each.key in changes) for each in table.headings]
    shown = [headings[place] for place in places]
    return shown, rows, any(each not in shown and each.key not in changes for each in headings)


def _remarks_on(table: Table) -> Iterator[str]:
    shown, total = min(table.page_rows, len(table.rows)), max(table.total or 0, len(table.rows))
    if table.more and not table.total:
        yield f"{shown:,} of more than {total:,} rows are shown."
    elif shown < total:
        yield f"{shown:,} of {total:,} rows are shown."


def _lines_of(block: Text) -> list[str]:
    lines = block.text.splitlines()
    return lines[:_MOST_LINES] + [f"… and {len(lines) - _MOST_LINES:,} more lines."] * (
        len(lines) > _MOST_LINES
    )


@dataclass(frozen=True)
class _Writing:
    """Markdown and plain text have the same paragraphs."""

    escape: Callable[[str], str]
    table: Callable[[Table], str]
    mark: str

    def whole(self, digest: Digest) -> str:
        parts = [self._heading(1, digest.title), self.escape(digest.letterhead.name)]
        if len(digest.sites) > 1:
            parts.append(self.table(digest.overview))
        for site in digest.sites:
            parts.append(self._heading(2, site.heading if len(digest.sites) > 1 else "In brief"))
            zone = f"It covers {site.period.name}, in the zone {site.zone}." if site.period else ""
            parts += map(self.escape, (f"{site.in_brief} {zone}" if site.period else "", *site.notes))
            parts += (part for section in site.sections for part in self._section(section, 3))
        parts += (part for section in digest.pinned for part in self._section(section, 2))
        return "\n\n".join(filter(None, parts)) + "\n"

    def _heading(self, level: int, text: str) -> str:
        return f"{self.mark * level} {self.escape(text)}".strip()

    def _section(self, section: Section, level: int) -> Iterator[str]:
        yield self._heading(level, section.title)
        yield self.escape(section.subtitle)
        for block in section.blocks:
            if isinstance(block, Table):
                yield from (self.escape(block.title), self.table(block) if block.rows else "")
                told = (f"{note.site}: {note.text}" for note in block.site_notes)
                yield from map(self.escape, (*told, *_remarks_on(block)))
            # The table of a section's figures repeats its tiles.
            elif isinstance(block, Tiles) and not section.figures:
                lines = (
                    f"{tile.label}: {tile.value}" + f" (was {tile.before})" * bool(tile.before)
                    for tile in block.tiles
                )
                yield from (self.escape(block.title), self._list(lines))
            elif isinstance(block, Facts):
                lines = (f"{label}: {cell.text}" for label, cell in block.facts)
                yield from (self.escape(block.title), self._list(lines))
            elif isinstance(block, Text):
                yield from (self.escape(block.title), self._list(iter(_lines_of(block))))
            elif isinstance(block, Remark):
                yield self.escape(block.text)
        yield from map(self.escape, section.notes)

    def _list(self, lines: Iterator[str]) -> str:
        return "\n".join(f"- {self.escape(line)}" for line in lines)


def _text_table(table: Table) -> str:
    """A line for each row, since a chat message has no columns."""
    headings, rows, _ = _fitted(table)
    lines = [f"{headings[0].label}:"] if headings else []
    for first, *others in filter(None, rows):
        named = (f"{heading.label} {cell.text}" for heading, cell in zip(headings[1:], others, strict=True))
        lines.append(
            f"- {first.text}: {others[0].text if len(others) == 1 else '; '.join(named)}".removesuffix(": ")
        )
    return "\n".join(map(one_line, lines))


def _markdown_table(table: Table) -> str:
    """Padded, since most read it in a terminal."""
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
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def _finalize(value: object) -> str:
    return value if isinstance(value, Markup) else one_line(value)
