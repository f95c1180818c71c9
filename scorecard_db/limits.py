"""Stated limits, each well above real use. Input past one is refused at once."""

MAX_VARIABLES = 5_000
MAX_COLUMNS = 20_000
"""Of a CSV file, a sheet or a frame."""
MAX_BINS = 250
"""Ordinary bins of one variable."""
MAX_SPECIAL_CODES = 50
MAX_CATEGORIES = 10_000
"""Categories listed in one variable's groups."""
MAX_CELLS = 8
"""Of a crossed characteristic, which a person has to be able to read."""
MAX_PAIRS = 50
MAX_COEFFICIENTS = 8_000
"""Fitted together. Their Hessian is a square matrix of this side."""
MAX_CONSTRAINTS = 10_000
MAX_EXPRESSION_LENGTH = 20_000
"""Characters in the text of a derived characteristic."""
MAX_EXPRESSION_DEPTH = 50
MAX_EXPRESSION_TERMS = 20_000
"""In its SQL, where some operations repeat their arguments."""
MAX_TREES = 10_000
MAX_SPEC_BYTES = 10_000_000
MAX_CARD_BYTES = 200_000_000
MAX_NESTING = 20
MAX_REASONS = 20
"""Reason codes a row."""
MAX_SEGMENT_CARDS = 20
"""The segments of one model, each with its own card."""
MAX_GRADES = 50
MAX_SEGMENTS = 250
"""Segments or periods of one evaluation, stability table or report."""
MAX_SAMPLES = 6
"""Side by side in one report."""
MAX_NOTE_LENGTH = 2_000
"""Characters in the note on an edit."""
MAX_EDITOR_REQUEST_BYTES = 1_000_000
MAX_THREADS = 1_024
MAX_TREE_DEPTH = 64
MAX_TREE_NODES = 2_000_000
"""In all the trees of one boosted model."""
MAX_THRESHOLDS = 10_000
"""Distinct ones, on one feature of a boosted model."""
MAX_SQL_LEAVES = 200_000
"""In the SQL of a boosted model's score."""
MAX_SQL_TABLE_ENTRIES = 1_500_000
"""In the SQL of a boosted model's points per variable."""
MAX_DEMO_ROWS = 20_000_000
MAX_TEACHER_ROWS = 200_000
"""By default, the labelled rows that XGBoost and any teacher read into Python, and as many unlabelled ones."""
