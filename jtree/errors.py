"""The errors that jtree raises, and the wording that they share."""

import difflib
import reprlib
from collections.abc import Hashable, Iterable, Mapping
from itertools import islice


class JTreeError(Exception):
    """The base of every error that jtree raises."""


class ModelError(JTreeError, ValueError):
    """A bad table, scope, label or argument."""


class FormatError(JTreeError, ValueError):
    """A file that cannot be read, or a model that a format cannot hold."""


class ImpossibleEvidenceError(JTreeError, ValueError):
    """The total weight is zero. ``conflict`` holds observations that cannot all be true."""

    def __init__(self, message: str, conflict: Mapping[Hashable, object] | None = None) -> None:
        super().__init__(message)
        self.conflict = dict(conflict or {})


class TooLargeError(JTreeError):
    """A query that does not fit ``memory`` and ``max_work``."""


_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 80
_BRIEF.maxtuple = _BRIEF.maxlist = 12


def brief(thing: object) -> str:
    """The ``repr`` of a label or a list of labels, cut to fit in a message."""
    return _BRIEF.repr(thing)


def suggest(label: object, valid: Iterable[Hashable]) -> str:
    """The end of a message about an unknown label: the nearest valid one, or the first few."""
    candidates = list(islice(valid, 20_000))
    by_text = {str(candidate).casefold(): candidate for candidate in reversed(candidates)}
    nearest = difflib.get_close_matches(str(label).casefold()[:200], by_text, n=1)
    if nearest:
        return f"did you mean {brief(by_text[nearest[0]])}?"
    return f"expected one of {brief(candidates)}" if candidates else "there are none"


def check_choice(choice: object, valid: Iterable[str], what: str) -> None:
    """Refuse an argument that is not one of a few words."""
    if not isinstance(choice, str) or choice not in valid:
        raise ModelError(f"unknown {what} {brief(choice)}: {suggest(choice, valid)}")
