insert overwrite table names select name from raw;
