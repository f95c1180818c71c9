"""Periods in their usual spellings, in time order."""

import pytest

from scorecard_db.data.periods import in_time_order


@pytest.mark.parametrize(
    "spelled",
    [
        *("Q3 2024|Q4 2024|Q1 2025", "2024Q4|2025Q1", "4Q24|1Q25", "Q4'24|Q1'25", "Q4-99|Q1-00", "24Q4|25Q1"),
        *("q4/2024|2025-Q1|2nd quarter 2025", "FY24 Q4|FY25 Q1", "Q4 FY2024|Q1 FY2025", "20244|20251"),
        *("Sep 2024|Oct 2024|Dec 2024|Jan 2025", "April 2025|May 2025|August 2025", "Dec-24|Jan-25|Feb-25"),
        *("NOV24|DEC24|JAN25", "2024-Dec|2025-Jan|2025-Feb", "Okt 2024|Dez 2024|Mär 2025", "2024年9月|2024年10月"),
        *("9/2024|10/2024|1/2025", "12.2024|01.2025", "2024-9|2024-10|2025-1", "2024M9|2024M10", "12/24|01/25"),
        *("202412|202501", "122024|12025", "20241231|20250101", "H2 2024|H1 2025", "2023/24|2024/25", "1999|2000"),
        *("2024-W9|2024-W10|2025-W1", "W52 2024|W1 2025", "2024-9|2024-12|2024-13|2024-40", "P9 2024|P13 2024"),
    ],
)
def test_usual_spellings_go_in_time_order(spelled):
    periods = spelled.split("|")
    for given in (sorted(periods), periods[::-1]):
        assert [given[at] for at in in_time_order(given)] == periods


@pytest.mark.parametrize(
    "spelled", ["own|rent", "12|24|36", "Jan|Dec", "Q1|Q4", "11/12|12/11", "Q1 2025|n/a", "Decile 1|Decile 10"]
)
def test_other_labels_and_ambiguous_ones_have_no_time_order(spelled):
    assert in_time_order(spelled.split("|")) is None
