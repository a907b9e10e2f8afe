"""Roles, the permissions that they carry, and how a view says which permission it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from django.core.exceptions import PermissionDenied
from django.db.models import TextChoices
from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

View = TypeVar("View")
LOOKING = ("GET", "HEAD", "OPTIONS")


class Permission(TextChoices):
    VIEW = "view", _("View the console")
    RESPOND = "respond", _("Respond to incidents")
    RUN = "run", _("Run jobs and rules")
    EDIT_CATALOG = "edit_catalog", _("Edit the catalog")
    EDIT_RULES = "edit_rules", _("Edit rules")
    MANAGE_LOADS = "manage_loads", _("Manage schedules and takeovers")
    CHANGE_SQL = "change_sql", _("Change SQL")
    ADMINISTER = "administer", _("Administer")


class Role(TextChoices):
    VIEWER = "viewer", _("Viewer")
    STEWARD = "steward", _("Steward")
    ON_CALL = "on-call", _("On-call")
    ADMIN = "admin", _("Admin")


PERMISSIONS: dict[str, set[Permission]] = {
    Role.VIEWER: {Permission.VIEW},
    Role.ON_CALL: {Permission.VIEW, Permission.RESPOND, Permission.RUN},
    Role.STEWARD: {
        *(Permission.VIEW, Permission.RESPOND, Permission.RUN),
        *(Permission.EDIT_CATALOG, Permission.EDIT_RULES, Permission.MANAGE_LOADS),
    },
    Role.ADMIN: set(Permission),
}


@dataclass(frozen=True)
class NeededPermissions:
    to_look: Permission = Permission.VIEW
    to_change: Permission | None = None  # None refuses everyone, so a forgotten declaration is safe


def needs(permission: Permission) -> Callable[[View], View]:
    """Every method of this view, API action or API class needs `permission`."""
    return _declare(NeededPermissions(permission, permission))


def changes_need(permission: Permission) -> Callable[[View], View]:
    """Any role may look; POST and the other changing methods need `permission`."""
    return _declare(NeededPermissions(to_change=permission))


def _declare(declared: NeededPermissions) -> Callable[[View], View]:
    def decorate(view: Any) -> Any:
        view.needs = declared
        return view

    return decorate


def require(user: Any, permission: Permission) -> None:
    """Refuse, naming the permission. A view calls this itself where the permission depends on the input."""
    if permission in user.permissions:
        return
    if user.token:
        reason = gettext("This needs the permission “{permission}”, which this token does not have.")
    else:
        reason = gettext("This needs the permission “{permission}”, which you do not have.")
    raise PermissionDenied(reason.format(permission=permission.label))


def check(request: Any, *views: object) -> None:
    """Refuse a request that lacks the permission declared by the first of `views` that declares one."""
    declared = next((view.needs for view in views if hasattr(view, "needs")), NeededPermissions())
    permission = declared.to_look if request.method in LOOKING else declared.to_change
    if permission is None:
        raise PermissionDenied(gettext("Nothing can be changed at this address."))
    require(request.user, permission)


def can(request: HttpRequest) -> dict[str, Any]:
    """Lets a template ask `{% if can.edit_rules %}`."""
    return {"can": dict.fromkeys(getattr(getattr(request, "user", None), "permissions", ()), True)}
