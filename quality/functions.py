"""The functions that a condition may call: Hive's own, where the answer comes from the arguments alone.

A list of what is refused could never be whole, since anyone can install any class under any name. Each name
here is built into Hive 2.3, which looks among its own functions before those of a database.
"""

_NAMES = """
    assert_true cast coalesce elt field greatest if isnotnull isnull least nullif nvl

    abs acos asin atan bin bround cbrt ceil ceiling conv cos degrees e exp factorial floor format_number ln
    log log10 log2 mod negative pi pmod positive pow power radians round shiftleft shiftright
    shiftrightunsigned sign sin sqrt tan

    ascii base64 char_length character_length chr concat concat_ws crc32 decode encode find_in_set
    get_json_object hash hex initcap instr lcase length levenshtein locate lower lpad ltrim md5 octet_length
    parse_url printf regexp_extract regexp_replace repeat replace reverse rpad rtrim sha sha1 sha2 soundex
    space split str_to_map substr substring substring_index translate trim ucase unbase64 unhex upper

    add_months current_date current_timestamp date_add date_format date_sub datediff day dayofmonth dayofweek
    extract from_unixtime from_utc_timestamp hour last_day minute month months_between next_day quarter second
    to_date to_unix_timestamp to_utc_timestamp trunc unix_timestamp weekofyear year

    array array_contains map map_keys map_values named_struct size sort_array struct
"""
FUNCTIONS = frozenset(_NAMES.split())
# Words of the language that a bracket may follow.
_KEYWORDS = "and between case char date decimal div else from in like not or regexp rlike then varchar when"
KEYWORDS = frozenset(_KEYWORDS.split())

_OF_MANY_ROWS = """
    avg collect_list collect_set corr count covar_pop covar_samp max min percentile percentile_approx std
    stddev stddev_pop stddev_samp sum var_pop var_samp variance

    cume_dist dense_rank first_value grouping lag last_value lead ntile percent_rank rank row_number

    explode inline json_tuple parse_url_tuple posexplode stack
"""
QUERY_FUNCTIONS = FUNCTIONS | {"date", *_OF_MANY_ROWS.split()}

# What a filter on a source table may call. None of them reads, waits, locks or changes anything.
_SHARED = """
    abs ceil ceiling char_length coalesce concat concat_ws date floor greatest least left length lower lpad
    ltrim mod now nullif replace right round rpad rtrim sign substr substring trim upper
"""
_MYSQL = """
    adddate convert_tz curdate date_add date_format date_sub datediff day dayofmonth dayofweek find_in_set
    from_unixtime hour if ifnull instr isnull last_day locate minute month quarter second str_to_date subdate
    substring_index timestamp to_days unix_timestamp week weekday year
"""
_POSTGRESQL = """
    age btrim date_part date_trunc make_date split_part strpos timezone to_char to_date to_timestamp trunc
"""
SOURCE_FUNCTIONS = {
    "mysql": frozenset((_SHARED + _MYSQL).split()),
    "postgres": frozenset((_SHARED + _POSTGRESQL).split()),
}
