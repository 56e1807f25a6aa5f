"""Damaged versions of a valid JSON file."""

import json

from hypothesis import strategies as st

ODD_VALUES = st.sampled_from(
    [
        None,
        True,
        0,
        -1,
        1e308,
        10**400,
        float("nan"),
        "",
        "\ud800",
        "\0",
        "../..",
        "/",
        [],
        {},
        [[]],
        [None],
    ]
)


def _places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 2)):
            yield from _places(value[key], (*path, key))


@st.composite
def damaged(draw, content):
    if draw(st.integers(0, 4)) == 0:
        start = draw(st.integers(0, len(content)))
        return (
            content[:start]
            + draw(st.binary(max_size=4))
            + content[start + draw(st.integers(0, 50)) :]
        )
    parent = document = json.loads(content)
    *path, last = draw(st.sampled_from(list(_places(document))[1:]))
    for key in path:
        parent = parent[key]
    action = draw(st.sampled_from(["replace", "delete", "rename"]))
    if action == "replace":
        parent[last] = draw(ODD_VALUES)
    else:
        value = parent.pop(last)
        if action == "rename" and isinstance(parent, dict):
            parent[str(draw(ODD_VALUES))] = value
    return json.dumps(document).encode()
