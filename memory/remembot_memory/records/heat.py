"""Which facts qualify for the hot cache."""

import math
from datetime import datetime

from remembot_memory.records.decay import DAY, applies_everywhere, idle_since
from remembot_memory.records.types import Fact, Kind, State

HOT = 7.5
HEAT_PER_DOUBLING_OF_USE = 1.0
MOST_HEAT_FROM_USE = 4.0
HEAT_LOST_DAILY = 0.1


def heat(fact: Fact, now: datetime) -> float:
    """Score a fact: its importance, raised by use and lowered by disuse."""
    use = min(HEAT_PER_DOUBLING_OF_USE * math.log2(1 + fact.uses), MOST_HEAT_FROM_USE)
    return fact.importance + use - HEAT_LOST_DAILY * max((now - idle_since(fact)) / DAY, 0)


def is_core(fact: Fact) -> bool:
    """Whether a fact is in the core profile, which stays in the hot cache however long it goes unused."""
    return fact.pinned or fact.kind in (Kind.CONSTRAINT, Kind.PROFILE, Kind.CORRECTION) or applies_everywhere(fact)


def is_hot(fact: Fact, now: datetime) -> bool:
    if fact.state is not State.ACTIVE:
        return False
    # However often it is used, a preference about one subject would bend every other request towards it.
    return is_core(fact) or (fact.kind is not Kind.PREFERENCE and heat(fact, now) >= HOT)


def could_be_hot(fact: Fact) -> bool:
    """Whether a fact was hot just after its latest use. Otherwise it cannot be until it changes."""
    return is_hot(fact, idle_since(fact))
