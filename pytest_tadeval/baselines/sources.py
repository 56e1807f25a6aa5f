"""Which names a test module's source holds, whether or not pytest collects them today."""

import io
import tokenize
from collections import Counter
from contextlib import suppress


def names_in(source: bytes) -> Counter[str]:
    """Count the names in the code. Comments and strings do not count, and broken code has no names.

    >>> names_in(b"test_a = make(test_a, 'test_b')  # test_c")
    Counter({'test_a': 2, 'make': 1})
    >>> names_in(b"def test_a(")
    Counter()
    """
    with suppress(SyntaxError, UnicodeError, tokenize.TokenError):
        tokens = tokenize.tokenize(io.BytesIO(source).readline)
        return Counter(token.string for token in tokens if token.type == tokenize.NAME)
    return Counter()
