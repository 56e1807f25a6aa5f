"""Which names a test module's source holds, whether or not pytest collects them today."""

import io
import tokenize
from contextlib import suppress


def names_in(source: bytes) -> set[str]:
    """Every name in the code. Comments and strings do not count, and broken code has no names.

    >>> sorted(names_in(b"test_a = make('test_b')  # test_c"))
    ['make', 'test_a']
    >>> names_in(b"def test_a(")
    set()
    """
    with suppress(SyntaxError, UnicodeError, tokenize.TokenError):
        tokens = tokenize.tokenize(io.BytesIO(source).readline)
        return {token.string for token in tokens if token.type == tokenize.NAME}
    return set()
