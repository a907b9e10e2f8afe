"""The list of findings."""

from django.db.models import Count, Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.base.pagination import page_of
from apps.etl.models import Finding, Job, Repository


def findings(request: HttpRequest) -> HttpResponse:
    severity, code = request.GET.get("severity", ""), request.GET.get("code", "")
    of_code = Finding.objects.filter(code=code) if code else Finding.objects.all()
    of_severity = Finding.objects.filter(severity=severity) if severity else Finding.objects.all()
    counts = dict(of_code.order_by().values_list("severity").annotate(Count("pk")))
    rows = (of_code & of_severity).select_related("repository")
    repositories = Repository.objects.count()
    context = {
        "page": page_of(request, rows.prefetch_related(Prefetch("jobs", Job.objects.only("name")))),
        "severity": severity,
        "code": code,
        "total": sum(counts.values()),
        "severities": [(key, label, counts.get(key, 0)) for key, label in Finding.Severity.choices],
        "codes": of_severity.order_by("code").values_list("code").annotate(Count("pk")),
        "repositories": repositories,
    }
    return render(request, "etl/findings.html", context)
