from django.urls import path

from apps.sensitivity.views import grants, partitions, review

urlpatterns = [
    path("grants/", grants.grants, name="grants"),
    path("grants/reach/", grants.reach, name="reach"),
    path("grants/<int:pk>/revoke/", grants.revoke, name="revoke"),
    path("sensitive/", review.review, name="review"),
    path("sensitive/of/<path:name>/", review.of_table, name="table_tags"),
    path("tables/<path:name>/partitions/", partitions.table_partitions, name="table_partitions"),
]
