"""Training boosted trees on a table, and making an interval card from them."""
