from django.core.management.commands import makemessages


class Command(makemessages.Command):
    """Also finds each `Message`, and never guesses the translation of a new string."""

    xgettext_options = [*makemessages.Command.xgettext_options, "--keyword=Message"]
    msgmerge_options = [*makemessages.Command.msgmerge_options, "--no-fuzzy-matching"]
