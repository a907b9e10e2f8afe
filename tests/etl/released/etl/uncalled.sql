insert overwrite table cities select city from raw;
