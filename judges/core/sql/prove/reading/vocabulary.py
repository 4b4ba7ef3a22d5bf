"""The functions that the prover knows to depend on nothing but their arguments."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SCALARS = _words("""
    abs acos add_months age array_length array_to_string ascii asin atan atan2 btrim cardinality
    cast cbrt ceil ceiling char char_length character_length charindex chr coalesce concat
    concat_ws contains cos cot date date_add date_diff date_format date_part date_sub date_trunc
    dateadd datediff datepart datetime datetime_diff datetime_trunc day dayname dayofmonth
    dayofweek dayofyear decode degrees div ends_with epoch exp extract floor format format_date
    glob greatest hex hour if iff ifnull iif initcap instr isnull json_array_length json_extract
    julianday last_day lcase least left len length like ln locate log log10 log2 lower lpad ltrim
    make_date md5 minute mod month monthname months_between nullif nvl octet_length parse_date pi
    position pow power printf quarter radians regexp_extract regexp_like regexp_replace
    regexp_substr repeat replace reverse right round rpad rtrim safe_cast safe_divide second sign
    sin split split_part sqrt starts_with str_to_date strftime string_to_array strpos strptime
    substr substring substring_index tan time timestamp timestamp_diff timestamp_trunc
    timestampdiff to_char to_date to_number to_timestamp translate trim trunc truncate try_cast
    typeof ucase unicode unix_timestamp unixepoch upper week weekday weekofyear year
""")
AGGREGATES = _words("""
    avg bit_and bit_or bool_and bool_or corr count count_if countif covar_pop covar_samp every max
    median min percentile_cont percentile_disc quantile_cont stddev stddev_pop stddev_samp sum
    total var_pop var_samp variance
""")
# Their value depends on the order in which rows arrive, so a query that uses one is not rewritten.
SEQUENTIAL_AGGREGATES = _words("""
    any_value arg_max arg_min array_agg group_concat listagg max_by min_by mode string_agg
""")
WINDOW_FUNCTIONS = _words("""
    cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank
    row_number
""")
FUNCTIONS = SCALARS | AGGREGATES | SEQUENTIAL_AGGREGATES | WINDOW_FUNCTIONS

# Other words that a parenthesis can follow.
GRAMMAR = _words("""
    all and any as between by case character decimal distinct else except exists filter float for
    from group having ilike in intersect interval is join limit materialized not number numeric
    nvarchar offset on or over qualify row select some then union using values varchar varying when
    where
""")

# Functions that some engines call without parentheses, which look like columns without a schema.
BARE_FUNCTIONS = _words("""
    current_catalog current_date current_role current_schema current_time current_timestamp
    current_user localtime localtimestamp rownum session_user sysdate system_user systimestamp
    user utc_date utc_time utc_timestamp
""")

# Names of types in which SQLite and the parser see the same affinity.
SQLITE_CASTS = _words("""
    bigint blob boolean char date datetime decimal double float int integer numeric real smallint
    text varchar
""") | {"double precision"}
