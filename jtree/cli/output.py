"""Where a command's answer goes, and in what form: text, aligned columns, CSV or JSON."""

import json
import math
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any

import numpy as np

from jtree.inference.display import in_columns
from jtree.io.files import as_utf8, format_suffix, write_text
from jtree.io.spelling import label_text, label_texts

_FORMULA = re.compile(r"[=@\t\r]|[+-](?!(?:[\d.]+(?:e[+-]?\d+)?|inf|[+-]*)$)")
_LINES_PER_WRITE = 1000
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


class Output:
    """Standard output, or a file whose suffix may ask for JSON, CSV or TSV. It takes one write."""

    def __init__(self, path: str | None = None, as_json: bool = False) -> None:
        self.path = None if path == "-" else path
        self.suffix = format_suffix(path or "")
        self.as_json = as_json or self.suffix == ".json"
        self.as_csv = self.suffix in (".csv", ".tsv")

    def text(self, text: str) -> None:
        """Write text as it is."""
        self._write([text.removesuffix("\n")])

    def json(self, data: Any) -> None:
        """Write strict JSON, with infinities as ``"inf"`` and ``"-inf"`` and NaN as null.

        An iterator becomes a list with one item on each line, and is never whole in memory.
        """
        self._write(_json_list(data) if isinstance(data, Iterator) else [_json(data)])

    def csv(self, header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> None:
        """Write a table of labels and numbers in full. None and NaN are empty cells."""
        separator = "\t" if self.suffix == ".tsv" else ","
        cell = lru_cache(4096, typed=True)(partial(_csv_cell, separator))
        self._write(
            separator.join([repr(c) if type(c) is float and c == c else cell(c) for c in row])
            for row in chain([header], rows)
        )

    def columns(self, rows: Iterable[Sequence[Any]]) -> None:
        """Write rows aligned for reading or, to a CSV file, in full. The first is the header."""
        rows = list(rows)
        if self.as_csv:
            self.csv(rows[0], rows[1:])
        else:
            self.text(aligned(rows))

    def _write(self, lines: Iterable[str]) -> None:
        rest = iter(lines)
        groups = iter(lambda: list(islice(rest, _LINES_PER_WRITE)), [])
        pieces = ("\n".join(group) + "\n" for group in groups)
        if self.path is not None:
            write_text(self.path, pieces)
            return
        try:
            sys.stdout.buffer.writelines(as_utf8(pieces))
            sys.stdout.buffer.flush()
        except OSError:  # or Python would flush again as it exits, and report that too
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise


def aligned(rows: Iterable[Sequence[Any]]) -> str:
    """Rows of equal length in columns, with floats to six digits."""
    return "\n".join(in_columns([[_readable(cell) for cell in row] for row in rows]))


def _readable(cell: Any) -> str:
    text = f"{cell:.6g}" if isinstance(cell, float) else label_text(cell)
    return text if text.isprintable() else repr(text)


def _csv_cell(separator: str, cell: Any) -> str:
    if cell is None or cell != cell:
        return ""
    text = label_text(cell)
    if _FORMULA.match(text):  # a spreadsheet would run it
        text = "'" + text
    if any(mark in text for mark in (separator, '"', "\n", "\r")):
        return '"' + text.replace('"', '""') + '"'
    return text


def _json(data: Any) -> str:
    try:
        return _encode(data)
    except (ValueError, TypeError):  # most data needs no translation, which is slow
        return _encode(_plain(data))


def _json_list(items: Iterator[Any]) -> Iterator[str]:
    line, separator = "[", ""
    for item in items:
        yield line + separator
        line, separator = _json(item), ","
    yield line + "\n]"


def _plain(data: Any) -> Any:
    if isinstance(data, float):
        return data if math.isfinite(data) else None if math.isnan(data) else str(data)
    if isinstance(data, str | int):
        return data
    if isinstance(data, Mapping):
        return dict(zip(label_texts(list(data)), map(_plain, data.values()), strict=True))
    if isinstance(data, np.ndarray | np.generic):
        return _plain(data.tolist())
    return list(map(_plain, data)) if isinstance(data, list | tuple) else data
