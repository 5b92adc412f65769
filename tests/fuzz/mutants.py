"""Good input, slightly damaged. FUZZ_SEED chooses another series."""

import os
import random

from ..support.size import sized

_CHARACTERS = [
    *"\0\t\n\r \"'#%,.:;*=-_+/\\[]{}09afeE",
    *"éß٣²\x7f\x85\xa0\u2028\ufeff\U0001f600",
    "\ud800",
    "\udc80",
]
_NUMBERS = [0, 1, -1, 2**31, 2**53, 2**63 - 1, 2**63, 2**64 - 1, -(2**63), 0.5, 1.0, 1e300]
_WORDS = ["", " ", "0", "ext:", "ext:\0", "9" * 19, "9" * 5_000, "x" * 255, "\U0001f600" * 255, "x" * 256]
_TIMES = ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2020-01-01T00:00:00", "9999-12-31"]
ODD_VALUES = [None, True, False, [], {}, [[]], [None], {"": {}}, *_NUMBERS, *_WORDS, *_TIMES]


def cases(count):
    return range(sized(count, 10 * count))


class Mutator(random.Random):
    def __init__(self):
        super().__init__(int(os.environ.get("FUZZ_SEED", 1)))

    def text(self, text):
        return self._spliced(text, lambda: self.choice(_CHARACTERS))

    def bytes(self, raw):
        return self._spliced(
            raw, lambda: self.choice([self.randbytes(1), self.text("").encode(errors="ignore")])
        )

    def _spliced(self, whole, noise):
        for _ in range(self.choice([1, 1, 1, 2, 4])):
            start = self.randint(0, len(whole))
            end = start + self.choice([0, 1, 1, 3, len(whole)])
            part = self.choice([noise(), noise(), noise(), whole[:0], whole[start:end] * 2, noise() * 255])
            whole = whole[:start] + part + whole[end:]
        return whole

    def value(self, value):
        """Changes one thing, somewhere inside a JSON value."""
        if value and isinstance(value, dict) and self.random() < 0.95:
            key = self.choice(list(value))
            rest = {name: each for name, each in value.items() if name != key}
            changed = value | {key: self.value(value[key])}
            return self.choices([changed, rest, rest | {self.text(key): value[key]}], [8, 1, 1])[0]
        if value and isinstance(value, list) and self.random() < 0.7:
            at = self.randrange(len(value))
            return [*value[:at], self.value(value[at]), *value[at + self.randint(0, 1) :]]
        if isinstance(value, str) and self.random() < 0.5:
            return self.text(value)
        return self.choice(_NUMBERS if isinstance(value, int) and self.random() < 0.5 else ODD_VALUES)
