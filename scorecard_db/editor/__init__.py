"""The bin editor: edits as changes to a card's pinned spec, the refit after each, and the screen that shows them."""
