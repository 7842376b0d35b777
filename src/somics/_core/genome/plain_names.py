"""Region names of the usual form, `contig[-_:]start[-_]end`, read from their bytes."""

import numpy as np
from numba import njit

_MAX_DIGITS = 12
_ZERO, _DASH, _UNDERSCORE, _COLON, _SPACE, _NOT_ASCII = b"0-_: ?"


@njit(cache=True, nogil=True)
def read_plain_names(letters: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each name's start, end, number of letters after its contig, and a hash of the contig.

    `letters` holds the names end to end. One of another form gets a start and an end of 0.
    """
    start = np.zeros(len(lengths), dtype=np.int64)
    end = np.zeros(len(lengths), dtype=np.int64)
    n_trailing = np.zeros(len(lengths), dtype=np.int64)
    contig_hash = np.zeros(len(lengths), dtype=np.uint64)
    name_end = 0
    for row, length in enumerate(lengths):
        name = letters[name_end : name_end + length]
        name_end += length
        second, before_second = _number_before(name, length)
        first, contig_length = _number_before(name, before_second)
        if contig_length < 1 or name[before_second] == _COLON or not _is_plain(name[:contig_length]):
            continue
        start[row] = first
        end[row] = second
        n_trailing[row] = length - contig_length
        contig_hash[row] = _hash(name[:contig_length])
    return start, end, n_trailing, contig_hash


@njit(cache=True, nogil=True, inline="always")
def _number_before(name: np.ndarray, stop: int) -> tuple[int, int]:
    """Return the number that ends at `stop` and the position of the separator before it, or -1 for that."""
    number = 0
    place_value = 1
    for n_digits in range(min(stop, _MAX_DIGITS + 1)):
        position = stop - 1 - n_digits
        letter = np.int64(name[position])
        if not _ZERO <= letter <= _ZERO + 9:
            is_separator = letter in (_DASH, _UNDERSCORE, _COLON)
            return number, position if n_digits and is_separator else -1
        number += int(letter - _ZERO) * place_value
        place_value *= 10
    return 0, -1


@njit(cache=True, nogil=True, inline="always")
def _is_plain(contig: np.ndarray) -> bool:
    is_plain = True
    for letter in contig:
        is_plain &= letter > _SPACE and letter != _COLON and letter != _NOT_ASCII
    return is_plain


@njit(cache=True, nogil=True, inline="always")
def _hash(contig: np.ndarray) -> np.uint64:
    """Return the 64-bit FNV-1a hash."""
    value = np.uint64(0xCBF29CE484222325)
    for letter in contig:
        value = (value ^ np.uint64(letter)) * np.uint64(0x100000001B3)
    return value
