create database if not exists bookshop;
use bookshop;

create table ods_order (id int, book string, copies int, price decimal(10,2), status string)
partitioned by (dt string);

create table dwd_order (id int, book string, amount decimal(16,2))
partitioned by (dt string);

create table dwt_book (book string, amount decimal(16,2));

create table ads_sales (orders bigint, amount decimal(16,2))
partitioned by (dt string);

create table ods_visit (user_id int, page string)
partitioned by (dt string);

create table dws_page (page string, visitors bigint)
partitioned by (dt string);

create table ads_top_page (page string, visitors bigint)
partitioned by (dt string);
