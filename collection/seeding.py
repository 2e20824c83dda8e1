"""Randomness from hashes: the same on any Python or NumPy, and whatever else is in the plan."""

import hashlib
import json
from collections.abc import Iterable
from typing import TypeVar

Member = TypeVar("Member", str, int)


def uniform(*key: str | int) -> float:
    """A number in [0, 1) that `key` fixes."""
    digest = hashlib.sha256(json.dumps(key).encode()).digest()
    return (int.from_bytes(digest[:8]) >> 11) / 2**53


def shuffled(members: Iterable[Member], *key: str | int) -> list[Member]:
    """A permutation that `key` fixes. Adding a member keeps the others in their order."""
    return sorted(members, key=lambda member: uniform(*key, member))
