"""What a rating is, and reading many, ours or a user's own, into columns."""

from importlib import import_module
from typing import TYPE_CHECKING

from swaygate_audit.ratings.columns import Ratings
from swaygate_audit.ratings.record import Rating

__all__ = ["Rating", "Ratings", "ratings_from_mappings", "read_ratings"]

if TYPE_CHECKING:
    from swaygate_audit.ratings.reading import ratings_from_mappings, read_ratings
else:

    def __getattr__(name):  # so that whoever only writes ratings does not load the readers
        if name not in __all__:
            raise AttributeError(name)
        return getattr(import_module("swaygate_audit.ratings.reading"), name)
