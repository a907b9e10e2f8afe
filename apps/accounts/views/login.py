"""The login page."""

from typing import Any

from django.contrib.auth.views import LoginView
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import HttpResponse

from apps.accounts import attempts, audit
from apps.accounts.forms import LoginForm
from apps.accounts.models import User
from lineage.messages import Message


class Login(LoginView):
    template_name = "accounts/login.html"
    form_class = LoginForm

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        attempts.remember_browser(response, form.get_user().username)
        audit.record(self.request, audit.Verb.LOGIN, Message("Logged in"))
        return response

    def form_invalid(self, form: Any) -> HttpResponse:
        response = super().form_invalid(form)
        if form.has_error(NON_FIELD_ERRORS, attempts.TOO_MANY):
            response.status_code = 429
            response["Retry-After"] = attempts.WINDOW.seconds
        elif form.non_field_errors():
            # An unknown name is not logged: it may be a password typed in the wrong box.
            known = User.objects.filter(username__iexact=form.cleaned_data["username"]).first()
            what = (
                Message("Failed to log in as {name}", name=known.username)
                if known
                else Message("Failed to log in")
            )
            audit.record(self.request, audit.Verb.REFUSED, what)
        return response
