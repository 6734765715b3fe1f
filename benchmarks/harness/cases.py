"""Cases, and the suites that hold them."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

FOLDER = Path(__file__).parents[1]

Run = Callable[[], Any]
Contender = Callable[[], Run]  # prepares, untimed, and returns the function to time


@dataclass(frozen=True)
class Case:
    """One job, and the contenders that do it. Those named ``jtree...`` are ours, and come first."""

    name: str
    contenders: Mapping[str, Contender]
    expected: Any = None
    tolerance: float = 1e-9
    peer_tolerance: float = 1e-6
    timeout: float | None = None
    once: bool = False
    seconds: float = 0.3
    quick: bool = False


@dataclass(frozen=True)
class Measured:
    """An answer with figures to report beside it, or with a time that the run took itself."""

    answer: Any = None
    figures: Mapping[str, float] = field(default_factory=dict)
    seconds: float | None = None


class NoDataError(Exception):
    """A suite needs the reference data, and JTREE_DATA does not name it."""


def data(*parts: str) -> Path:
    """A path in the folder of reference data."""
    if not os.environ.get("JTREE_DATA"):
        raise NoDataError("set JTREE_DATA to the folder of reference data")
    return Path(os.environ["JTREE_DATA"], *parts)


def is_ours(contender: str) -> bool:
    return contender.startswith("jtree")


def suite_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("[a-z]*.py"))


def load_suite(name: str) -> ModuleType:
    return import_module(f"benchmarks.{name}")
