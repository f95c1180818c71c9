"""Seeded damage to a JSON document."""

import copy

ODD_VALUES = [
    *[None, True, 0, -1, 1, 2, 7, 0.5, -3.25, 1e-300, 1e15, 1.7e308, -1.7e308, 10**30, 10**400, float("nan")],
    *["", "x", "auto", "worst", "neutral", "date", "text", "raw", "linear", "2024-01-01", "\ud800", "a\0b"],
    *["'; DROP TABLE loans; --", "{{ 1 / 0 }}", [], [[]], [0], [1, 1], ["x"], [["x"]], {}, {"x": 1}],
]


def places(document, path=()):
    entries = (
        document.items() if isinstance(document, dict) else enumerate(document) if isinstance(document, list) else ()
    )
    for key, entry in entries:
        yield (*path, key)
        yield from places(entry, (*path, key))


def damaged(document, random):
    """A copy with one entry replaced, removed or repeated, and a description. Every kind of entry is as likely."""
    document = copy.deepcopy(document)
    kinds = {}
    for path in places(document):
        kinds.setdefault(tuple(key if isinstance(key, str) else 0 for key in path), []).append(path)
    *way, last = path = random.choice(random.choice(list(kinds.values())))
    holder = document
    for key in way:
        holder = holder[key]
    action = random.choices(["replace", "remove", "repeat"], [6, 1, isinstance(holder, list)])[0]
    if action == "replace":
        holder[last] = action = copy.deepcopy(random.choice(ODD_VALUES))
    elif action == "remove":
        del holder[last]
    else:
        holder.insert(last, holder[last])
    return document, f"{path}: {action!r:.40}"
