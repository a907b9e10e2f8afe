"""The page that tests what works on a warehouse."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from apps.accounts import audit
from apps.accounts.permissions import Permission, changes_need
from apps.base import work
from apps.runs import tasks
from apps.runs.capabilities import results
from apps.warehouses.models import Warehouse
from lineage.messages import Message


@changes_need(Permission.RUN)
def warehouse_test(request: HttpRequest, name: str) -> HttpResponse:
    warehouse = get_object_or_404(Warehouse, name=name)
    test = results.tests_of(warehouse).first()
    if request.method != "POST":
        context = {"warehouse": warehouse, "test": test, "result": results.result_of(warehouse)}
        return render(request, "runs/warehouse_test.html", context)
    if not test or test.finished_at:  # a second click finds it under way
        test = results.request(warehouse, timezone.now())
        audit.record(request, audit.Verb.RAN, Message("Tested the warehouse {name}", name=name), request.path)
    work.wake(tasks.run_warehouse_test, test.pk)
    return redirect(request.path)
