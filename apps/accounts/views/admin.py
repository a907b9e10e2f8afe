"""The admin's pages: users and the audit log."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters

from apps.accounts import audit
from apps.accounts.forms import AuditFilter, UserForm
from apps.accounts.models import AuditEntry, User
from apps.accounts.permissions import PERMISSIONS, Permission, Role, needs
from apps.base.forms import post_locks
from apps.base.pagination import page_of
from lineage.messages import InputError, Message


@needs(Permission.ADMINISTER)
def users(request: HttpRequest) -> HttpResponse:
    text = request.GET.get("q", "").strip()
    found = User.objects.filter(Q(username__icontains=text) | Q(first_name__icontains=text))
    context = {"page": page_of(request, found.order_by("-is_active", "username")), "text": text}
    return render(request, "accounts/users.html", context)


@needs(Permission.ADMINISTER)
@sensitive_post_parameters()
@post_locks(User)  # all of them, as saving counts the admins
def user(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    person = get_object_or_404(User, pk=pk) if pk else User()
    form = UserForm(request.POST if request.method == "POST" else None, person)
    if form.is_valid():
        try:
            form.save()
        except InputError as error:
            form.add_error(None, error.message.say(_))
        else:
            return _saved(request, form, new=not pk)
    context = {
        "person": person,
        "form": form,
        "tokens": person.tokens.all() if pk else [],
        "roles": [
            (role, [permission for permission in Permission if permission in PERMISSIONS[role]])
            for role in Role
        ],
    }
    return render(request, "accounts/user.html", context)


def _saved(request: HttpRequest, form: UserForm, new: bool) -> HttpResponse:
    person = form.instance
    if new:
        audit.record_user(request, person)
    else:
        what = Message("Changed the user {name}", name=person.username)
        audit.record_changes(request, what, form.changes, person.get_absolute_url())
    if "new_password" in form.changed_data:
        update_session_auth_hash(request, person)
    messages.success(request, _("Saved {name}.").format(name=person))
    return redirect(
        "accounts:account" if person == request.user and not person.is_admin else "accounts:users"
    )


@needs(Permission.ADMINISTER)
def audit_log(request: HttpRequest) -> HttpResponse:
    chosen = AuditFilter(request.GET, AuditEntry.objects.all())
    entries = chosen.qs if chosen.is_valid() else AuditEntry.objects.none()
    page = page_of(request, entries)
    rows = [(entry, *audit.split(entry.what)) for entry in page]
    return render(request, "accounts/audit.html", {"form": chosen.form, "page": page, "rows": rows})
