"""From rows to a card. Start at trainer.py."""

from scorecard_db.training.bin_table import bin_columns
from scorecard_db.training.pairs import train
from scorecard_db.training.trainer import Trainer

__all__ = ["Trainer", "bin_columns", "train"]
