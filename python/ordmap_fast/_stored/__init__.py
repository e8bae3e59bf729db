"""Pickles: the form in which they are written, and how those of earlier releases are opened."""

from . import releases
from .state import restore

__all__ = ["restore"]

releases.install()
