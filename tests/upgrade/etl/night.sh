#!/bin/bash
d=$1
hive -e "load data inpath '/in/$d' into table shop.ods_order partition (dt='$d')"
hive -e "set hive.exec.dynamic.partition.mode=nonstrict;
insert overwrite table shop.dwd_order partition (dt) select * from shop.ods_order where dt='$d'"
hive -e "insert into table shop.dws_order partition (dt='$d')
select who, sum(fee) from shop.ods_order where dt='$d' group by who"
hive -e "insert overwrite table shop.dwt_total select who, sum(fee) from
(select who, fee from shop.dwt_total union all select who, fee from shop.dwd_order where dt='$d') t group by who"
hive -e "insert overwrite table shop.ads_top select max(fee) from shop.dwt_total"
