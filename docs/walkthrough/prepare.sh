#!/bin/bash
# Creates the database bookshop, with three days of raw rows. Then loads the first day, as cron would have.
set -e
cd "$(dirname "$0")"
before=$(date -d '2 days ago' +%F)
yesterday=$(date -d yesterday +%F)
today=$(date +%F)

hive -f etl/tables.sql
hive -e "
set hive.exec.dynamic.partition.mode=nonstrict;

insert overwrite table bookshop.ods_order partition (dt) values
  (1, 'Emma',    2, 10, 'paid',      '$before'),
  (2, 'Ulysses', 1, 30, 'paid',      '$before'),
  (3, 'Emma',    1, 10, 'cancelled', '$before'),
  (4, 'Emma',    3, 10, 'paid',      '$yesterday'),
  (5, 'Walden',  1, 15, 'paid',      '$yesterday'),
  (6, 'Ulysses', 2, 30, 'paid',      '$today');

insert overwrite table bookshop.ods_visit partition (dt) values
  (1, 'home', '$before'),
  (2, 'home', '$before'),
  (2, 'cart', '$before'),
  (1, 'home', '$yesterday'),
  (3, 'home', '$yesterday'),
  (3, 'cart', '$today');
"
etl/orders.sh "$before"
etl/visits.sh "$before"
echo "The old scheduler has loaded $before. Tierline will load $yesterday."
