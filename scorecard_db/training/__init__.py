"""From rows to a card. Start at trainer.py."""

from scorecard_db.training.trainer import Binned, Trainer, bin_columns, train

__all__ = ["Binned", "Trainer", "bin_columns", "train"]
