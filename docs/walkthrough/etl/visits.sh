#!/bin/bash
# Loads each page's visitors, and the day's top page.
day=${1:-$(date -d yesterday +%F)}

hive -e "
insert overwrite table bookshop.dws_page partition (dt = '$day')
select page, count(distinct user_id)
from bookshop.ods_visit
where dt = '$day'
group by page;

insert overwrite table bookshop.ads_top_page partition (dt = '$day')
select page, visitors
from bookshop.dws_page
where dt = '$day'
order by visitors desc, page
limit 1;
"
