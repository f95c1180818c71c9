"""Each engine, as its differences from standard SQL."""

from dataclasses import replace

from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.sql.dialect import Dialect

_DATE_ADD = "DATEADD(day, CAST({} AS INTEGER), CAST('1970-01-01' AS DATE))"
_TRIM_BLANKS = "TRIM(TRAILING ' ' FROM {})"
_TRIM_ZEROS = "TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM {}))"

DUCKDB = Dialect(
    "duckdb",
    has_blanks_form="suffix({}, ' ')",
    zoned_days_form=("typeof({}) = 'TIMESTAMP WITH TIME ZONE'", "FLOOR(epoch(CAST({} AS TIMESTAMPTZ)) / 86400)"),
    is_32_bit_form="typeof({}) = 'FLOAT'",
    exact_form='{} COLLATE "binary"',
    scans_lists=True,
    nan_form="isnan({})",
    is_boolean_form="typeof({}) = 'BOOLEAN'",
    may_be_text_form="typeof({}) NOT IN ('DOUBLE', 'FLOAT', 'BIGINT', 'INTEGER', 'DATE')",
    lookup_form="(CAST('[{digits}]' AS DOUBLE[]))[CAST({index} AS BIGINT) + 1]",
    position_form="list_position([{}], {})",
    contains_form="list_contains([{}], {})",
    extremes_skip_nulls=True,
    matches_form="regexp_matches({}, {})",
    # Between a join and an aggregate it merges SELECTs, which takes gigabytes for four reasons. It leaves alone one
    # with a volatile function, such as error(). OFFSET 0 would cost the threads, and a filter its way to the table.
    fence_form="COALESCE({}, error('this step is never NULL, unless the SQL was altered'))",
)

POSTGRES = Dialect(
    "postgres",
    folds_to="lower",
    max_name_length=63,
    name_length_unit="bytes",
    double_type="DOUBLE PRECISION",
    text_type="TEXT",
    double_form="{short}::float8",
    awkward_characters="\\",  # An escape or not, by standard_conforming_strings.
    exact_form='{} COLLATE "C"',
    lower_form='LOWER({} COLLATE "C")',  # In any other collation, the result depends on the server's locale.
    lowers="ascii, then translate",
    days_form="FLOOR(date_part('epoch', CAST({0} AS TIMESTAMP)) / 86400)",  # It cannot subtract the date 'infinity'.
    zoned_days_form=(
        "pg_typeof({}) = CAST('timestamptz' AS regtype)",
        "FLOOR(date_part('epoch', CAST({} AS TIMESTAMPTZ)) / 86400)",
    ),
    is_32_bit_form="pg_typeof({}) = CAST('real' AS regtype)",
    nan_form="{} = 'NaN'::float8",
    lookup_form="('{{{digits}}}'::float8[])[({index}) + 1]",
    matches_form="{} ~ {}",
    extremes_skip_nulls=True,
    fence="OFFSET '0'",  # A bare 0 needs a cast, and the planner then takes it for a real offset and uses no workers.
    lateral=True,
    max_columns=1_600,
)

SQLITE = Dialect(
    "sqlite",
    double_type="REAL",
    text_type="TEXT",
    integer_type="INTEGER",
    double_form="{decimal}",
    character_form="CHAR({})",
    # Any column can hold text, such as the '' of an imported missing value, and a bare cast would make that 0.
    number_form="CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL) END",
    exact_form="{} COLLATE BINARY",
    lowers="ascii, then glob",
    date_form="'{}'",
    year_form="CAST(STRFTIME('%Y', {}) AS INTEGER)",
    month_form="CAST(STRFTIME('%m', {}) AS INTEGER)",
    days_form="JULIANDAY(DATE({0})) - 2440587.5",
    day_form="CAST(STRFTIME('%d', {}) AS INTEGER)",
    from_days_form="DATE({} + 2440587.5)",
    extreme_forms=("MIN({})", "MAX({})", ", "),
    truncate_form="CAST({} AS INTEGER)",
    remainder_form="{} % {}",
    replace_view=None,
    fence="LIMIT -1 OFFSET 0",
    max_columns=2_000,
)

MYSQL = Dialect(
    "mysql",
    quotes="``",
    max_name_length=64,
    text_type="CHAR",
    integer_type="SIGNED",
    small_integer_type="SIGNED",
    awkward_characters="\\",  # An escape or not, by sql_mode.
    # In a view, MySQL 9 garbles a bare literal beyond ASCII, and forgets the character set of CHAR().
    unicode_text_form="_utf8mb4'{}'",
    character_form="CONVERT(X'{:02x}' USING utf8mb4)",
    concatenation=("CONCAT({})", ", "),
    # A bare cast makes 0 of any text that is no number. The charset of a numeric column is binary.
    number_form="CASE WHEN CHARSET({0}) = 'binary' OR {0} REGEXP '^ *[-+]?[0-9]*[.]?[0-9]+[.]?([eE][-+]?[0-9]+)? *$' "
    "THEN CAST({0} AS DOUBLE) END",
    as_text_form="CONVERT({0} USING utf8mb4)",
    exact_form="CAST({} AS BINARY)",
    without_blanks_form="RTRIM({})",
    without_zeros_form=_TRIM_ZEROS,
    days_form="DATEDIFF({0}, '1970-01-01')",
    from_days_form="DATE_ADD(DATE '1970-01-01', INTERVAL CAST({} AS SIGNED) DAY)",
    truncate_form="TRUNCATE({}, 0)",
    fence="LIMIT 18446744073709551615",
    max_columns=4_096,
)

CLICKHOUSE = Dialect(
    "clickhouse",
    quotes="``",
    backslash_in_names=True,
    double_type="Nullable(Float64)",
    text_type="Nullable(String)",
    integer_type="Nullable(Int64)",
    small_integer_type="Nullable(Int16)",
    double_form="{decimal}",
    escape_form="\\x{:02x}",
    date_form="toDate32('{}')",
    # Its cast of a wide decimal is off in the last bit.
    number_form="CASE WHEN toTypeName({0}) LIKE '%Decimal%' THEN toFloat64OrNull(toString({0})) "
    "ELSE CAST({0} AS {double}) END",
    without_blanks_form=_TRIM_BLANKS,
    without_zeros_form=_TRIM_ZEROS,
    lower_form="lowerUTF8({})",
    days_form="dateDiff('day', CAST('1970-01-01' AS Date32), CAST({0} AS Nullable(Date32)))",
    zoned_days_form=(
        "toTypeName({}) LIKE '%DateTime%'",
        "dateDiff('day', CAST('1970-01-01' AS Date32), toDate32(CAST({} AS Nullable(DateTime64(3, 'UTC')))))",
    ),
    from_days_form="addDays(toDate32('1970-01-01'), accurateCastOrNull({}, 'Int32'))",
    left_form="substringUTF8({}, 1, {})",
    is_32_bit_form="toTypeName({}) LIKE '%Float32%'",
    nan_form="isNaN({})",
    exp_form="POWER(2.718281828459045, {})",  # Its exp() is a fast approximation.
    remainder_form="{} % {}",
    max_statement_bytes=262_144,
)

SPARK = Dialect(
    "spark",
    row_id_form="monotonically_increasing_id()",
    quotes="``",
    text_type="STRING",
    double_form="{short}D",
    awkward_characters="$",  # ${...} is substituted.
    escape_form="\\u{:04x}",
    code_form="CASE WHEN {text} RLIKE '^(-?[0-9][.][0-9]+E-?1?[0-9]|0E-[0-9]+)$' "
    "THEN CAST(CAST({text} AS DECIMAL(26, 6)) AS STRING) ELSE {text} END",
    without_blanks_form="RTRIM({})",
    without_zeros_form=_TRIM_ZEROS,
    days_form="DATEDIFF(CAST({0} AS DATE), DATE '1970-01-01')",
    zoned_days_form=("typeof({}) = 'timestamp'", "FLOOR(unix_seconds(CAST({} AS TIMESTAMP)) / 86400D)"),
    is_32_bit_form="typeof({}) = 'float'",
    from_days_form="DATE_ADD(DATE '1970-01-01', CAST({} AS INT))",
    extremes_skip_nulls=True,
    truncate_form="CAST({} AS BIGINT)",
    nan_form="isnan({})",
    remainder_form="{} % {}",
    lookup_form="CAST(split('{digits}', ',') AS ARRAY<DOUBLE>)[CAST({index} AS INT)]",
    stack_form="posexplode(array({}))",
    scans_columns_together=True,
    matches_form="{} RLIKE {}",
)

TRINO = Dialect(
    "trino",
    code_form="CASE WHEN typeof({0}) IN ('double', 'real') "
    "THEN COALESCE(CAST(TRY_CAST(TRY_CAST({text} AS DOUBLE) AS DECIMAL(26, 6)) AS VARCHAR), {text}) ELSE {text} END",
    without_blanks_form=_TRIM_BLANKS,
    without_zeros_form=_TRIM_ZEROS,
    days_form="date_diff('day', DATE '1970-01-01', CAST({0} AS DATE))",
    zoned_days_form=(
        "typeof({}) LIKE '%with time zone'",
        "FLOOR(to_unixtime(CAST({} AS TIMESTAMP(6) WITH TIME ZONE)) / 86400)",
    ),
    is_32_bit_form="typeof({}) = 'real'",
    from_days_form="date_add('day', CAST({} AS BIGINT), DATE '1970-01-01')",
    truncate_form="truncate({})",
    nan_form="is_nan({})",
    max_statement_bytes=1_000_000,
)

SNOWFLAKE = Dialect(
    "snowflake",
    folds_to="upper",
    max_name_length=255,
    double_form="{short}::DOUBLE",
    awkward_characters="&",  # Its clients substitute &name.
    escape_form="\\u{:04x}",
    exact_form="COLLATE({}, 'utf8')",
    days_form="DATEDIFF(day, CAST('1970-01-01' AS DATE), CAST({0} AS DATE))",
    zoned_days_form=(
        "TYPEOF(TO_VARIANT({})) IN ('TIMESTAMP_LTZ', 'TIMESTAMP_TZ')",
        "FLOOR(DATE_PART(epoch_second, CAST({} AS TIMESTAMP_TZ)) / 86400)",
    ),
    from_days_form=_DATE_ADD,
    nan_form="{} = 'NaN'::DOUBLE",
)

BIGQUERY = Dialect(
    "bigquery",
    quotes="``",
    backslash_in_names=True,
    forbidden_in_names='\0\n\r!"$()*,/;?@[\\]^`{}~',
    dots_in_columns=False,
    max_name_length=300,
    double_type="FLOAT64",
    text_type="STRING",
    integer_type="INT64",
    small_integer_type="INT64",
    double_form="{decimal}",
    escape_form="\\u{:04x}",
    exact_form="COLLATE({}, '')",
    days_form="UNIX_DATE(CAST({0} AS DATE))",
    from_days_form="DATE_FROM_UNIX_DATE(CAST({} AS INT64))",
    nan_form="IS_NAN({})",
    max_columns=10_000,
    max_statement_bytes=256_000,
)

REDSHIFT = Dialect(
    "redshift",
    max_name_length=127,
    name_length_unit="bytes",
    double_type="DOUBLE PRECISION",
    text_type="VARCHAR(65535)",
    double_form="'{short}'::float8",  # Unquoted, it would pass through a decimal of 38 digits.
    awkward_characters="\\",
    end_mark="|",
    spells_booleans=False,
    exact_form="COLLATE({}, 'case_sensitive')",
    days_form="DATEDIFF(day, CAST('1970-01-01' AS DATE), CAST({0} AS DATE))",
    from_days_form=_DATE_ADD,
    left_form="LEFT({}, {})",
    nan_form="{} = 'NaN'::float8",
    fence="OFFSET 0",
    max_columns=1_600,
    max_statement_bytes=16_000_000,
)

SQLSERVER = Dialect(
    "sqlserver",
    quotes="[]",
    max_name_length=128,
    double_type="DOUBLE PRECISION",
    text_type="NVARCHAR(4000)",
    text_form="N'{}'",
    awkward_characters="$",  # sqlcmd substitutes $(name).
    character_form="NCHAR({})",
    concatenation=("CONCAT({})", ", "),
    exact_form="{} COLLATE Latin1_General_100_BIN2",
    # As text, a float has six digits and an exponent.
    code_form="CASE WHEN {text} LIKE '%e+0[01][0-9]' "
    "THEN COALESCE(CAST(TRY_CAST(TRY_CAST({0} AS FLOAT) AS DECIMAL(26, 6)) AS NVARCHAR(40)), {text}) ELSE {text} END",
    without_blanks_form="RTRIM({})",
    without_zeros_form="REPLACE(RTRIM(REPLACE(REPLACE(RTRIM(REPLACE({}, '0', ' ')), ' ', '0'), '.', ' ')), ' ', '.')",
    end_mark="|",
    # A bare cast makes 0 of blank text, or 1900-01-01.
    number_form="CASE WHEN LEN({0}) > 0 THEN CAST({0} AS {double}) END",
    days_form="CASE WHEN LEN({0}) > 0 THEN DATEDIFF(day, CAST('1970-01-01' AS DATE), CAST({0} AS DATE)) END",
    date_form="CAST('{}' AS DATE)",
    year_form="YEAR({})",
    month_form="MONTH({})",
    day_form="DAY({})",
    from_days_form=_DATE_ADD,
    ln_form="LOG({})",
    # LEAST and GREATEST came in 2022.
    extreme_forms=(
        "(SELECT MIN(v.n) FROM (VALUES ({})) AS v (n))",
        "(SELECT MAX(v.n) FROM (VALUES ({})) AS v (n))",
        "), (",
    ),
    extremes_skip_nulls=True,
    truncate_form="ROUND({}, 0, 1)",
    left_form="LEFT({}, {})",
    remainder_form="{} % {}",
    replace_view="CREATE OR ALTER VIEW",
    fence="ORDER BY (SELECT NULL) OFFSET 0 ROWS FETCH NEXT 9223372036854775807 ROWS ONLY",
    max_columns=1_024,
)

ORACLE = Dialect(
    "oracle",
    folds_to="upper",
    forbidden_in_names='\0"',
    max_name_length=128,
    name_length_unit="bytes",
    double_type="BINARY_DOUBLE",
    text_type="VARCHAR2(4000)",
    integer_type="NUMBER(19)",
    double_form="CAST({short} AS BINARY_DOUBLE)",
    infinity="INF",
    awkward_characters="&",  # SQL*Plus substitutes &name.
    code_form="CASE WHEN REGEXP_LIKE({text}, '^-?[0-9][.][0-9]+E[+]0[01][0-9]$') "
    "THEN CAST(CAST({text} AS NUMBER(26, 6)) AS VARCHAR2(40)) ELSE {text} END",
    days_form="FLOOR(CAST({0} AS DATE) - DATE '1970-01-01')",
    nan_form="{} = CAST('NaN' AS BINARY_DOUBLE)",
    alias_keyword="",
    from_nothing=" FROM DUAL",
    fence="WHERE ROWNUM > 0",
    max_list_items=1_000,
    max_columns=1_000,
)

HIVE = replace(
    SPARK,
    name="hive",
    max_name_length=128,
    forbidden_in_names="\0:",
    dots_in_columns=False,
    double_form="CAST('{short}' AS DOUBLE)",
    awkward_characters="$;",  # Its clients also split statements at any semicolon.
    escape_form="\\{:03o}",
    nan_form="LOWER(CAST({} AS STRING)) = 'nan'",
    year_form="YEAR({})",
    month_form="MONTH({})",
    day_form="DAY({})",
    extremes_skip_nulls=False,
    nullif_form="CASE WHEN {0} < {1} OR {0} > {1} THEN {0} END",  # NULLIF crashes Hive 2.3 on a text table.
    lookup_form=None,
    without_zeros_form="REGEXP_REPLACE({}, '[.]*0+$', '')",
    zoned_days_form=None,
    is_32_bit_form=None,
    stack_form=None,
    scans_columns_together=False,
    matches_form=None,
)

MAXCOMPUTE = replace(
    HIVE,
    name="maxcompute",
    name_length_unit="bytes",
    days_form="DATEDIFF(CAST({0} AS DATE), DATE '1970-01-01', 'dd')",
    from_days_form="DATEADD(DATE '1970-01-01', CAST({} AS BIGINT), 'dd')",
    exact_equality=False,
    lists_rows=True,
    cross_join_hint_form=" /*+ MAPJOIN({}) */",
    sorts_by_results=True,
    after_order=" LIMIT 2147483647",  # By default it refuses to sort without a limit.
    max_columns=1_200,
    max_statement_bytes=2_000_000,
)

DIALECTS = {
    dialect.name: dialect
    for dialect in (
        *(DUCKDB, POSTGRES, SQLITE, MYSQL, CLICKHOUSE, SPARK, TRINO),
        *(SNOWFLAKE, BIGQUERY, REDSHIFT, SQLSERVER, ORACLE, HIVE, MAXCOMPUTE),
    )
}
_OTHER_NAMES = {
    "postgresql": POSTGRES,
    "mariadb": MYSQL,
    "databricks": SPARK,
    "mssql": SQLSERVER,
    "tsql": SQLSERVER,
    "odps": MAXCOMPUTE,
}


def get_dialect(name: str, *, fold_names: bool = False) -> Dialect:
    """The dialect of this name. With `fold_names`, a column's name is read as the engine reads it without quotes."""
    if dialect := (DIALECTS | _OTHER_NAMES).get(str(name).lower()):
        return replace(dialect, folds_columns=True) if fold_names else dialect
    raise ScorecardError(f"there is no dialect {name!r}. {suggest(str(name), DIALECTS)}")
