"""The functions that a statement may call. Each only computes a value from its arguments."""

from phpclaw_admin.sites.spec import Dialect

_EVERYWHERE = """
    count sum avg min max row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value
    last_value nth_value coalesce nullif abs ceil ceiling floor round sign mod power pow sqrt exp ln log log2
    log10 pi sin cos tan asin acos atan atan2 degrees radians lower upper length octet_length ltrim rtrim
    trim replace substr substring concat concat_ws format date
"""
_ON_SERVERS = """
    greatest least stddev stddev_pop stddev_samp variance var_pop var_samp bit_and bit_or percentile_cont
    percentile_disc grouping char_length character_length bit_length left right lpad rpad repeat reverse ascii
    chr md5 regexp_replace regexp_substr regexp_instr regexp_like now to_char row
"""
_MYSQL = """
    if ifnull nvl isnull std median any_value bit_xor truncate rand conv bin oct crc32 lcase ucase instr
    locate substring_index field elt find_in_set strcmp insert space char ord quote soundex hex unhex
    to_base64 from_base64 sha sha1 sha2 inet_aton inet_ntoa inet6_ntoa is_ipv4 is_ipv6
    curdate curtime current_date current_time current_timestamp localtime localtimestamp sysdate utc_date
    utc_time utc_timestamp unix_timestamp from_unixtime convert_tz date_format time_format str_to_date
    date_add date_sub adddate subdate addtime subtime add_months datediff timediff timestamp timestampadd
    timestampdiff time year quarter month monthname week weekday weekofyear yearweek day dayname dayofmonth
    dayofweek dayofyear hour minute second microsecond last_day makedate maketime to_days from_days to_seconds
    time_to_sec sec_to_time period_add period_diff
    json_extract json_unquote json_quote json_value json_query json_valid json_type json_length json_depth
    json_keys json_contains json_contains_path json_exists json_search json_array json_object json_arrayagg
    json_objectagg
"""
_POSTGRESQL = """
    string_agg array_agg bool_and bool_or every mode corr covar_pop covar_samp regr_slope regr_intercept
    trunc div cbrt random width_bucket btrim initcap strpos split_part translate starts_with encode decode
    convert_to to_hex sha256 regexp_match regexp_matches regexp_count regexp_split_to_array
    regexp_split_to_table string_to_array array_to_string array_length cardinality unnest generate_series
    age date_trunc date_part date_bin timezone to_date to_timestamp to_number make_date make_interval
    make_timestamp justify_days justify_hours justify_interval current_timestamp
    to_json to_jsonb row_to_json json_agg jsonb_agg json_object_agg jsonb_object_agg json_build_object
    jsonb_build_object json_build_array jsonb_build_array json_extract_path json_extract_path_text
    jsonb_extract_path jsonb_extract_path_text json_typeof jsonb_typeof json_array_length jsonb_array_length
    json_object_keys jsonb_object_keys json_array_elements jsonb_array_elements json_array_elements_text
    jsonb_array_elements_text
"""
_SQLITE = """
    ifnull iif total group_concat string_agg trunc random instr char unicode hex unhex quote typeof printf
    like glob time datetime julianday unixepoch strftime timediff json json_extract json_valid json_type
    json_array json_object json_array_length json_quote json_group_array json_group_object
"""

FUNCTIONS: dict[Dialect, frozenset[str]] = {
    "mysql": frozenset((_EVERYWHERE + _ON_SERVERS + _MYSQL).split()),
    "postgresql": frozenset((_EVERYWHERE + _ON_SERVERS + _POSTGRESQL).split()),
    "sqlite": frozenset((_EVERYWHERE + _SQLITE).split()),
}
#: Functions that make a text of any length, and the position of the argument that gives it.
PADDING = {"repeat": 1, "lpad": 1, "rpad": 1, "space": 0}
