"""From rows to a card. Start at trainer.py."""

from scorecard_db.training.bin_table import bin_columns
from scorecard_db.training.trainer import Trainer, train

__all__ = ["Trainer", "bin_columns", "train"]
