#!/bin/bash
# Loads the paid orders, the day's sales, and each book's running total.
day=${1:-$(date -d yesterday +%F)}

hive -e "
insert overwrite table bookshop.dwd_order partition (dt = '$day')
select id, book, copies * price
from bookshop.ods_order
where dt = '$day' and status = 'paid';

insert overwrite table bookshop.ads_sales partition (dt = '$day')
select count(*), sum(amount)
from bookshop.dwd_order
where dt = '$day';

insert overwrite table bookshop.dwt_book
select book, sum(amount)
from (
  select book, amount from bookshop.dwt_book
  union all
  select book, amount from bookshop.dwd_order where dt = '$day'
) old_and_new
group by book;
"
