"""Django's own strings whose Chinese is missing or wrong. Marking them here puts them in our catalogue."""

from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext_lazy

STRINGS = [
    ngettext_lazy(
        "This password is too short. It must contain at least %d character.",
        "This password is too short. It must contain at least %d characters.",
    ),
    _("Please enter a correct %(username)s and password. Note that both fields may be case-sensitive."),
    _("This field is required."),
    _("Enter a valid date."),
    _("Enter a whole number."),
    _("Enter a number."),
    _("Select a valid choice. %(value)s is not one of the available choices."),
    ngettext_lazy("%(num)d day", "%(num)d days", "num"),
    ngettext_lazy("%(num)d month", "%(num)d months", "num"),
]
