import pandas as pd

import scorecard_db as sdb


def assert_is_the_fit_of_its_spec(card, rows, sampled=False, **roles):
    """The oracle is an ordinary fit, which shares no codes, start or hold-out figures with the editor."""
    fresh = sdb.fit(rows, spec=card.spec, **({"target": "bad"} | roles))
    assert fresh.spec == card.spec
    assert abs(fresh.base_points - card.base_points) < 1e-6
    # The points' intervals come from the working set, and where that is a sample each fit draws its own.
    ends = ["points_low", "points_high"] * sampled
    pd.testing.assert_frame_equal(
        card.table().drop(columns=ends), fresh.table().drop(columns=ends), rtol=1e-6, atol=1e-6
    )
    pd.testing.assert_frame_equal(card.table()[ends], fresh.table()[ends], rtol=0.1, atol=2)
    pd.testing.assert_frame_equal(card.performance(), fresh.performance(), rtol=1e-6, atol=1e-6)


def points(card, variable):
    return card.table(variable).set_index("bin_id")["points"].to_dict()


def labels(card, variable):
    return card.table(variable).query("bin_id >= 0")["bin"].tolist()
