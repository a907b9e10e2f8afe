create external table shop.ods_order (who string, fee bigint) partitioned by (dt string);
create table shop.dwd_order (who string, fee bigint) partitioned by (dt string);
create external table shop.dws_order (who string, fee bigint) partitioned by (dt string);
create table shop.dwt_total (who string, fee bigint);
create table shop.ads_top (fee bigint);
create table shop.dwd_customer_his (who string, start_date string, end_date string);
