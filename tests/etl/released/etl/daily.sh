#!/bin/bash
d=$1
hive -e "insert overwrite table good partition (dt='$d', city) select name, city from raw where dt='$d'"
hive -e "insert overwrite table misspelt select nmae from raw where dt='$d'"
hive -e "insert overwrite table pairs select city, name from raw where dt='$d'"
hive -f people.sql
hive -f called.sql
