"""Putting a model to work: its query, reasons, PMML and DuckDB functions, and verifying a deployment."""
