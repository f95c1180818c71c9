"""The rows: where they are, their target and weights, and how they divide into samples."""
