"""The agency's name and logo, which head every report."""

import base64
import struct
from dataclasses import dataclass
from io import BytesIO

from flask_babel import gettext

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.database import db, upsert
from phpclaw_admin.store.report_models import LetterheadRecord

LARGEST_LOGO_BYTES = 4_000_000
_MOST_PIXELS = 16_000_000
#: The room that a logo has in a report. It is kept at three times that, for print.
_WIDTH, _HEIGHT, _SHARPNESS = 200, 56, 3
_ROW = 1


@dataclass(frozen=True)
class Letterhead:
    name: str = ""
    #: A PNG, or nothing.
    logo: bytes = b""

    @property
    def logo_size(self) -> tuple[int, int]:
        """As it is shown. Mail programs need both sides."""
        width, height = struct.unpack(">II", self.logo[16:24])
        scale = min(_WIDTH / width, _HEIGHT / height, 1)
        return max(round(width * scale), 1), max(round(height * scale), 1)

    @property
    def logo_as_url(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.logo).decode()}"


def read_letterhead() -> Letterhead:
    record = db.session.get(LetterheadRecord, _ROW, populate_existing=True)
    db.session.commit()
    return Letterhead(record.name, base64.b64decode(record.logo)) if record else Letterhead()


def save_letterhead(letterhead: Letterhead) -> None:
    row = {"id": _ROW, "name": letterhead.name, "logo": base64.b64encode(letterhead.logo).decode()}
    upsert(db.session.connection(), LetterheadRecord, row, replace=("name", "logo"))
    db.session.commit()


def redrawn(upload: bytes) -> bytes:
    """Only the pixels of an upload are kept, on white so that a dark mail theme does not swallow them."""
    from PIL import Image, ImageOps

    too_large = InvalidError(gettext("A logo may have 4 MB and 16 million pixels at most."), "logo")
    if len(upload) > LARGEST_LOGO_BYTES:
        raise too_large
    try:
        with Image.open(BytesIO(upload), formats=("PNG", "JPEG", "GIF", "WEBP")) as opened:
            if opened.width * opened.height > _MOST_PIXELS:
                raise too_large
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_large from None
    except (OSError, ValueError, SyntaxError, EOFError, struct.error):
        message = gettext("That is not a whole PNG, JPEG, GIF or WebP image. Mail programs do not show SVG.")
        raise InvalidError(message, "logo") from None
    picture.thumbnail((_WIDTH * _SHARPNESS, _HEIGHT * _SHARPNESS))
    logo, output = Image.new("RGB", picture.size, "white"), BytesIO()
    logo.paste(picture, mask=picture)
    logo.save(output, "PNG", optimize=True)
    return output.getvalue()
