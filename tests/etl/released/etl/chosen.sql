insert overwrite table picked select city from raw where dt = '2020-09-28';
