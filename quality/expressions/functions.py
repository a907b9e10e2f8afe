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
_IN_QUERIES = """
    bigint binary boolean date double float int smallint string timestamp tinyint

    histogram_numeric mask mask_first_n mask_hash mask_last_n mask_show_first_n mask_show_last_n rand
    regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy sentences uuid
"""
QUERY_FUNCTIONS = FUNCTIONS | {*_OF_MANY_ROWS.split(), *_IN_QUERIES.split()}

# Trino 434's own, which it looks among before those of a catalog. None tells of the server, session or user.
_TRINO = """
    coalesce format greatest grouping if least nullif row try typeof

    abs acos asin atan atan2 bit_count bitwise_and bitwise_left_shift bitwise_not bitwise_or
    bitwise_right_shift bitwise_xor cbrt ceil ceiling cos cosh degrees e exp floor format_number from_base
    infinity is_finite is_infinite is_nan ln log log10 log2 mod nan pi pow power radians rand random round
    sign sin sinh sqrt tan tanh to_base truncate uuid width_bucket

    chr codepoint concat concat_ws crc32 from_base64 from_base64url from_hex from_utf8 hamming_distance length
    levenshtein_distance lower lpad ltrim md5 murmur3 regexp_count regexp_extract regexp_extract_all
    regexp_like regexp_position regexp_replace regexp_split replace reverse rpad rtrim sha1 sha256 sha512
    soundex split split_part split_to_map split_to_multimap starts_with strpos substr to_base64 to_base64url
    to_hex to_utf8 translate upper url_decode url_encode url_extract_fragment url_extract_host
    url_extract_parameter url_extract_path url_extract_port url_extract_protocol url_extract_query xxhash64

    at_timezone current_timezone date date_add date_diff date_format date_parse date_trunc day day_of_month
    day_of_week day_of_year dow doy format_datetime from_iso8601_date from_iso8601_timestamp from_unixtime
    hour human_readable_seconds last_day_of_month millisecond minute month now parse_datetime parse_duration
    quarter second timezone_hour timezone_minute to_iso8601 to_milliseconds to_unixtime week week_of_year
    with_timezone year year_of_week yow

    is_json_scalar json_array_contains json_array_get json_array_length json_extract json_extract_scalar
    json_format json_parse json_size

    all_match any_match array_distinct array_except array_intersect array_join array_max array_min
    array_position array_remove array_sort array_union arrays_overlap cardinality contains contains_sequence
    element_at filter flatten map map_concat map_entries map_filter map_from_entries map_keys map_values
    map_zip_with multimap_from_entries none_match reduce repeat sequence shuffle slice transform
    transform_keys transform_values trim_array zip zip_with

    any_value approx_distinct approx_most_frequent approx_percentile arbitrary array_agg avg bitwise_and_agg
    bitwise_or_agg bool_and bool_or checksum corr count count_if covar_pop covar_samp every geometric_mean
    histogram kurtosis listagg map_agg map_union max max_by min min_by multimap_agg numeric_histogram
    reduce_agg regr_intercept regr_slope skewness stddev stddev_pop stddev_samp sum var_pop var_samp variance

    cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number
"""
TRINO_FUNCTIONS = frozenset(_TRINO.split())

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
