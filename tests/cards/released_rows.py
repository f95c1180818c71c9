"""The rows that the saved specs, bins and stored cards of format 1 were fitted on."""

import numpy as np
import pandas as pd


def released_rows(count=3_000):
    """They have what later defaults treat differently: codes, thin bins, letter case, sex, weights and a suppressor."""
    random = np.random.RandomState(0)
    income = np.round(random.lognormal(10, 0.5, count), -2)
    house = np.round(income * random.lognormal(1.5, 0.25, count), -3)
    arrears = random.poisson(0.6, count).astype(float)
    city = random.choice(["Leeds", "LEEDS", "York", "Bath", "Ely"], count, p=[0.3, 0.2, 0.3, 0.195, 0.005])
    sex = random.choice(["f", "m"], count)
    log_odds = -2 - 2.5 * np.log(income / 22_000) + 1.5 * np.log(house / 1e5) + 0.5 * arrears
    log_odds += 0.9 * (city == "LEEDS") + 0.6 * (sex == "m")
    arrears[random.rand(count) < 0.05], arrears[:6], arrears[6:14] = -999, 96, np.nan
    bad = (random.rand(count) < 1 / (1 + np.exp(-log_odds))).astype(int)
    columns = {"income": income, "house": house, "arrears": arrears, "city": city, "sex": sex}
    return pd.DataFrame(columns | {"copies": random.randint(1, 9, count), "bad": bad})
