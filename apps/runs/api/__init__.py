"""The REST API of runs, plans, external loads and skips."""

from rest_framework import routers

from apps.runs.api.loads import Loads
from apps.runs.api.plans import Plans
from apps.runs.api.runs import Runs
from apps.runs.api.skips import Skips

router = routers.SimpleRouter()
router.register("runs", Runs)
router.register("plans", Plans)
router.register("loads", Loads, basename="load")
router.register("skips", Skips, basename="skip")
urlpatterns = router.urls
