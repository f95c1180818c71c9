"""From a column's counts to its bins: candidates, special codes, fine and coarse classing."""
