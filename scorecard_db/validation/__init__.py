"""How a fitted model does on rows: performance, stability and comparison."""
