"""Which genomes to pay for again: to notice noise, to expose a glitch, and to find the true best."""

from __future__ import annotations

from itertools import islice

from .entry import Entry
from .race import LEAST_SAMPLES
from .record import Record

# The first checks come after this many evaluations, four times as many, and so on.
_FIRST_CHECK, _SCHEDULED_CHECKS = 10, 3
# Later, a best is checked once it has stood for a while, as a glitch would, and the run has grown by half.
_UNBEATEN, _GROWTH_TO_CHECK = 10, 1.5
_FREEDOM_TO_KNOW_THE_NOISE = 8
#: Under noise, the share of evaluations for repeats during a run, and at its end.
_SHARE, _FINAL_SHARE = 0.12, 0.08
_CONFIRMED_AT_THE_END = 10
#: What a short run may spend at its end, if its budget allows.
LEAST_AT_THE_END = 4 * LEAST_SAMPLES


def _is_doubtful(entry: Entry) -> bool:
    """It has one result, or two that disagree."""
    return entry.calls == 1 or (entry.calls == 2 and len(set(entry.samples)) > 1 and entry.count == 2)


def due(record: Record, most: int) -> list[Entry]:
    """The repeats for the next batch of ``most``."""
    best, count = record.best, record.count
    if best is None:
        return []
    missing = _FREEDOM_TO_KNOW_THE_NOISE - record.freedom
    if record.erratic and min(most, missing) > 0 and record.erratic.calls <= 2 * _FREEDOM_TO_KNOW_THE_NOISE:
        return [record.erratic] * min(most, missing)
    if record.race is not None:
        if record.front is not None:
            return _least_sampled(record, min(most, int(_SHARE * count) - record.repeats))
        owed = min(max(1, most // 2), int(_SHARE * count) - record.race.spent)
        return record.race.wanted(owed) if owed > 0 else []
    if record.repeats < _SCHEDULED_CHECKS and count - record.given >= _FIRST_CHECK * 4**record.repeats:
        # A failed repeat counts too, so this cannot go on for ever.
        own = (each for each in reversed(record.entries) if each.score and each.born >= record.given)
        return [best] if best.born >= record.given else list(islice(own, 1))
    if count < (1 if record.erratic else _GROWTH_TO_CHECK) * record.repeated_at:
        return []
    for each in record.front.entries if record.front else (best,):
        if _is_doubtful(each) and count - each.born > _UNBEATEN:
            return [each]
    return []


def _least_sampled(record: Record, count: int) -> list[Entry]:
    assert record.front is not None
    ranked = sorted(record.front.entries, key=lambda each: each.calls) if count > 0 else []
    return [each for each in ranked[:count] if each.calls < 4 * LEAST_SAMPLES]


def reserve(record: Record, budget: float) -> int:
    """How many of a budget's last evaluations to keep for ``final``."""
    if budget < 2 * _FIRST_CHECK:
        return 0
    if record.race is not None:
        return max(2, int(_FINAL_SHARE * budget))
    most = len(record.front) if record.front else _CONFIRMED_AT_THE_END
    return max(1, int(min(most, _FINAL_SHARE * budget))) if record.erratic else 1


def final(record: Record, most: int) -> list[Entry]:
    """The repeats that the result still needs."""
    if record.best is None:
        return []
    if record.race is not None:
        if record.front:
            return _least_sampled(record, most)
        # Among many equals the leader is the luckiest, so it must hold its place before rivals get a turn.
        owed = 2 * LEAST_SAMPLES - record.best.calls
        return [record.best] * min(most, owed) or record.race.wanted(most)
    if not record.erratic:
        return [record.best] * _is_doubtful(record.best)
    ranked = sorted(record.entries, key=lambda each: each.score, reverse=True)[:_CONFIRMED_AT_THE_END]
    leaders = record.front.entries if record.front else ranked
    return due(record, most) or [each for each in leaders if each.score and _is_doubtful(each)][:most]


def is_certain(record: Record, entry: Entry) -> bool:
    """Whether an entry has been repeated enough to stop a run on."""
    return entry.calls >= 4 * LEAST_SAMPLES if record.race else not _is_doubtful(entry)


def is_worth_retrying(record: Record) -> bool:
    """Failures are tried again while one in four recovers, with the benefit of the doubt at first."""
    return 4 * record.recoveries + 2 > record.retries
