"""Exact medians of more values than memory need hold."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile, gettempdir

import numpy as np

from windtunnel.io.writing import writing_to

_MOST_IN_MEMORY = 2**22
_CHUNK = 2**16
_ENTRY = np.dtype([("code", np.uint32), ("key", np.uint64)])
_SIGN = np.uint64(2**63)
_DIGITS = 256


def medians(batches: Iterable[tuple[np.ndarray, np.ndarray]], size: int) -> np.ndarray:
    """For each of `size` groups, from batches of group codes and values. NaN is left out."""
    counts = np.zeros(size, dtype=np.intp)
    with writing_to(Path(gettempdir())), SpooledTemporaryFile(_MOST_IN_MEMORY) as file:
        for codes, values in batches:
            given = ~np.isnan(values)
            counts += np.bincount(codes[given], minlength=size)
            file.write(np.rec.fromarrays([codes[given], _to_keys(values[given])], dtype=_ENTRY).tobytes())

        def chunks() -> Iterator[np.ndarray]:
            file.seek(0)
            while content := file.read(_CHUNK * _ENTRY.itemsize):
                yield np.frombuffer(content, _ENTRY)

        low, high = (_to_values(_ranked(chunks, ranks)) for ranks in ((counts - 1) // 2, counts // 2))
    return (np.where(counts > 0, low, np.nan) + np.where(counts > 0, high, np.nan)) / 2


def _ranked(chunks: Callable[[], Iterator[np.ndarray]], ranks: np.ndarray) -> np.ndarray:
    """The key with that many below it in each group, found a byte at a time from the top."""
    found = np.zeros(len(ranks), dtype=np.uint64)
    for shift in np.arange(0, 64, 8, dtype=np.uint64)[::-1]:
        counts = np.zeros(len(ranks) * _DIGITS, dtype=np.intp)
        for chunk in chunks():
            codes = chunk["code"].astype(np.intp)
            digits = (chunk["key"] ^ found[codes]) >> shift
            alike = digits < _DIGITS
            counts += np.bincount(codes[alike] * _DIGITS + digits[alike].astype(np.intp), None, len(counts))
        table = counts.reshape(-1, _DIGITS)
        passed = table.cumsum(1) <= ranks[:, None]
        ranks = ranks - (table * passed).sum(1)
        found |= passed.sum(1).astype(np.uint64) << shift
    return found


def _to_keys(values: np.ndarray) -> np.ndarray:
    """Whole numbers that sort as the values do."""
    bits = values.view(np.uint64)
    return np.where(bits >= _SIGN, ~bits, bits | _SIGN)


def _to_values(keys: np.ndarray) -> np.ndarray:
    return np.where(keys >= _SIGN, keys ^ _SIGN, ~keys).view(np.float64)
