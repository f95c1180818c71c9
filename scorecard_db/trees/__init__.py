"""Boosted trees: importing them from XGBoost and LightGBM, their TreeSHAP points and their SQL."""
