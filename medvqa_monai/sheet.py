"""Pictures with captions, laid out on one sheet."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

SIDE = 384
_COLUMNS, _MARGIN, _LINE, _LETTERS = 4, 12, 21, 46


class Panel(NamedTuple):
    picture: Image.Image
    lines: Sequence[str]


def draw_sheet(panels: Sequence[Panel], footer: str) -> Image.Image:
    captions = [[part for line in panel.lines for part in textwrap.wrap(line, _LETTERS)] for panel in panels]
    columns = min(len(panels), _COLUMNS)
    width, height = SIDE + _MARGIN, SIDE + 2 * _MARGIN + _LINE * max(map(len, captions))
    notes = textwrap.wrap(footer, columns * _LETTERS)
    bottom = _MARGIN + height * -(-len(panels) // columns)
    sheet = Image.new("RGB", (_MARGIN + columns * width, bottom + _LINE * len(notes) + _MARGIN), "black")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)

    def write(lines: Sequence[str], left: int, top: int, colour: str) -> None:
        for number, line in enumerate(lines):
            pen.text((left, top + number * _LINE), line, colour, font)

    for number, (panel, caption) in enumerate(zip(panels, captions, strict=True)):
        left, top = _MARGIN + number % columns * width, _MARGIN + number // columns * height
        sheet.paste(ImageOps.pad(panel.picture.convert("RGB"), (SIDE, SIDE), color="black"), (left, top))
        write(caption, left, top + SIDE + _MARGIN // 2, "white")
    write(notes, _MARGIN, bottom, "silver")
    return sheet
