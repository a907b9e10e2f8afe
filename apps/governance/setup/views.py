from typing import Any

from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from apps.accounts import attempts, audit
from apps.accounts.rights import Right, needs
from apps.governance.models import Setup
from apps.governance.setup.admin import AdminForm, open_token
from apps.governance.setup.steps import CLOSING, PAGES, next_step, steps


@login_not_required
@never_cache
@sensitive_post_parameters()
def first_admin(request: HttpRequest) -> HttpResponse:
    if open_token():
        form = AdminForm(request.POST or None, initial={"token": request.GET.get("token")})
        if not form.is_valid():
            return render(request, "governance/setup/admin.html", {"form": form})
        if admin := form.make_admin():
            auth.login(request, admin, "django.contrib.auth.backends.ModelBackend")
            audit.record_user(request, admin)
            response = redirect("governance:home")
            attempts.remember_browser(response, admin.username)
            return response
    if request.user.is_authenticated:
        return redirect("governance:home")
    messages.info(request, _("Tierline already has an admin. Log in, or ask them for an account."))
    return redirect("accounts:login")


@needs(Right.ADMINISTER)
@require_POST
@transaction.atomic
def skip(request: HttpRequest, key: str) -> HttpResponse:
    all_steps = steps()
    setup = Setup.objects.select_for_update().get_or_create(pk=1)[0]
    if key in {CLOSING, *(step.key for step in all_steps)} - {*setup.skipped}:
        setup.skipped.append(key)
        setup.save(update_fields=["skipped"])
    step = next_step(all_steps, setup.skipped)
    return redirect(step.address if step else "governance:home")


def guide(request: HttpRequest) -> dict[str, Any]:
    """Leads from the login page to making the admin, and an admin through the steps."""
    page = request.resolver_match.view_name if request.resolver_match else ""
    if page == "accounts:login":
        return {"lacks_admin": bool(open_token())}
    if page not in PAGES or not getattr(request.user, "is_admin", False):
        return {}
    setup = Setup.objects.first()  # `serve` makes it, so the demo has none
    if not setup or CLOSING in setup.skipped:
        return {}
    all_steps = steps()
    step = next_step(all_steps, setup.skipped)
    here = step and step.key == PAGES[page]
    return {"setup": {"steps": all_steps, "next": step, "here": here, "closing": CLOSING}}
