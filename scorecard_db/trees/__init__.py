"""Boosted trees: importing and training them, their TreeSHAP points and their SQL."""
