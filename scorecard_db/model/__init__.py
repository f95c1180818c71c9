"""A fitted model: the record that is saved, and the `Model` that scores with it."""
