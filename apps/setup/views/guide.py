"""The set-up guide above an admin's pages, and skipping its steps."""

from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from apps.accounts.permissions import Permission, needs
from apps.setup.models import Setup
from apps.setup.steps import CLOSING, PAGES, next_step, steps
from apps.setup.tokens import open_token


@needs(Permission.ADMINISTER)
@require_POST
@transaction.atomic
def skip(request: HttpRequest, key: str) -> HttpResponse:
    all_steps = steps()
    setup = Setup.objects.select_for_update().get_or_create(pk=1)[0]
    if key in {CLOSING, *(step.key for step in all_steps)} - {*setup.skipped}:
        setup.skipped.append(key)
        setup.save(update_fields=["skipped"])
    step = next_step(all_steps, setup.skipped)
    return redirect(step.address if step else "overview:home")


def guide(request: HttpRequest) -> dict[str, Any]:
    """A context processor. The login page learns that there is no admin, and an admin gets the steps."""
    page = request.resolver_match.view_name if request.resolver_match else ""
    if page == "accounts:login":
        return {"lacks_admin": bool(open_token())}
    if page not in PAGES or not getattr(request.user, "is_admin", False):
        return {}
    setup = Setup.objects.first()  # `serve` makes this row, and the demo has none
    if not setup or CLOSING in setup.skipped:
        return {}
    all_steps = steps()
    step = next_step(all_steps, setup.skipped)
    here = step and step.key == PAGES[page]
    return {"setup": {"steps": all_steps, "next": step, "here": here, "closing": CLOSING}}
