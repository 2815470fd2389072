"""Keeps n8n supplied with one offer for each free slot. It does no I/O."""

import itertools
from collections.abc import Iterator

from taskcell.options import Language

LANGUAGES: tuple[Language, ...] = ("javascript", "python")


class Offers:
    """Each language has `slots` of its own, as it would with n8n's two runners.

    Offers never expire, so one that n8n reads after a long silence is still good.
    """

    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._numbers = itertools.count(1)
        self._open: dict[Language, set[str]] = {language: set() for language in LANGUAGES}
        self._busy = dict.fromkeys(LANGUAGES, 0)

    def due(self) -> Iterator[tuple[Language, str]]:
        """The offers to send now, with their ids."""
        for language, ids in self._open.items():
            while len(ids) + self._busy[language] < self._slots:
                ids.add(offer_id := f"{language}-{next(self._numbers)}")
                yield language, offer_id

    def take(self, offer_id: str) -> Language | None:
        """Fill a slot, if one is free. The offer may be one that we had given up for lost."""
        for language, ids in self._open.items():
            ids.discard(offer_id)
            if offer_id.startswith(language) and self._busy[language] < self._slots:
                self._busy[language] += 1
                return language
        return None

    def release(self, language: Language) -> None:
        self._busy[language] -= 1

    def forget(self) -> None:
        """n8n may have dropped them all."""
        for ids in self._open.values():
            ids.clear()
