import pytest

from apps.runs import plans
from apps.runs.plans import foreground
from tests.runs.shop import D1, D2, Shop


@pytest.mark.django_db(transaction=True)
def test_a_job_with_no_address_for_its_client_rewinds_and_empties_nothing():
    shop = Shop(jobs=["dwd_order", "dwt_total"])
    shop.deliver_days(D1, D2)
    foreground.load(D1, D2)
    shop.jobs["dwd_order"].client = "spark-sql"
    shop.store()

    with pytest.raises(plans.PlanRefused, match="no address for spark-sql"):
        foreground.rerun(shop.table("ods_order"), D2)

    shop.assert_clean()
