"""The page that makes the first admin."""

from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from apps.accounts import attempts, audit
from apps.setup.forms import AdminForm
from apps.setup.tokens import open_token


@login_not_required
@never_cache
@sensitive_post_parameters()
def first_admin(request: HttpRequest) -> HttpResponse:
    if open_token():
        form = AdminForm(request.POST or None, initial={"token": request.GET.get("token")})
        if not form.is_valid():
            return render(request, "setup/admin.html", {"form": form})
        if admin := form.make_admin():
            auth.login(request, admin, "django.contrib.auth.backends.ModelBackend")
            audit.record_user(request, admin)
            response = redirect("overview:home")
            attempts.remember_browser(response, admin.username)
            return response
    if request.user.is_authenticated:
        return redirect("overview:home")
    messages.info(request, _("Tierline already has an admin. Log in, or ask them for an account."))
    return redirect("accounts:login")
