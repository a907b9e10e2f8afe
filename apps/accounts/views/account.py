"""A user's own account: their permissions, password and tokens."""

from typing import cast

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from apps.accounts import audit, tokens
from apps.accounts.forms import PasswordForm, TokenForm
from apps.accounts.models import Token, User
from apps.accounts.permissions import Permission, needs, require
from apps.base.views.removals import if_gone
from lineage.messages import Message


@needs(Permission.VIEW)
@never_cache
def account(request: HttpRequest) -> HttpResponse:
    user, secret = cast(User, request.user), ""
    form = TokenForm(request.POST or None, user)
    if form.is_valid():
        # Shown in this answer alone: a redirect would have to keep it in the session or a cookie.
        secret = tokens.issue(user, **{"wanted": [], **form.cleaned_data})
        what = Message("Made the token “{name}”", name=form.cleaned_data["name"])
        audit.record(request, audit.Verb.CHANGED, what)
        form = TokenForm(None, user)
    context = {"form": form, "secret": secret, "tokens": user.tokens.all(), "permissions": list(Permission)}
    return render(request, "accounts/account.html", context)


@needs(Permission.VIEW)
@sensitive_post_parameters()
def password(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    if user.from_ldap:
        raise PermissionDenied(_("Your password is the directory's. Change it there."))
    form = PasswordForm(request, user)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        audit.record(request, audit.Verb.CHANGED, Message("Set the password of {name}", name=user.username))
        messages.success(request, _("Your password is changed, and your other browsers are logged out."))
        return redirect("accounts:account")
    return render(request, "accounts/password.html", {"form": form})


@needs(Permission.VIEW)
@require_POST
@if_gone("accounts:account")
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(Token, pk=pk)
    own = token.user == request.user
    if not own:
        require(request.user, Permission.ADMINISTER)
    token.delete()
    what = Message("Revoked the token “{name}” of {user}", name=token.name, user=token.user.username)
    audit.record(request, audit.Verb.CHANGED, what)
    messages.success(request, _("The token “{name}” no longer works.").format(name=token.name))
    return redirect("accounts:account" if own else token.user)
