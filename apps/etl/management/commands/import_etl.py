from functools import partial
from pathlib import Path
from typing import Any

from django.core.management import CommandParser
from django.utils.translation import gettext as _
from tqdm import tqdm

from apps.accounts import audit
from apps.base import commands
from apps.etl.importing import store
from apps.etl.models import Repository
from apps.etl.reading import Code
from apps.etl.repositories import name_for
from apps.warehouses.models import Warehouse
from lineage.archive import files_at
from lineage.cli import variable
from lineage.messages import InputError, Message


class Command(commands.Command):
    help = _("Store the tables, jobs, lineage and findings of an ETL repository. Runs nothing.")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help=_("a folder, a zip or a file"))
        parser.add_argument("--warehouse", metavar="NAME", help=_("where its tables are"))
        parser.add_argument(
            "--database", metavar="NAME", default="default", help=_("for names that say none")
        )
        parser.add_argument(
            "--var",
            metavar="NAME=VALUE",
            type=variable,
            action="append",
            default=[],
            help=_("a value bound outside it"),
        )
        parser.add_argument("--name", help=_("the repository to replace or add; by default it is recognised"))

    def handle(self, *args: Any, **options: Any) -> None:
        warehouse = _warehouse(options["warehouse"]) if options["warehouse"] else None
        path = options["path"].resolve()
        code = Code(str(path), files_at(options["path"]), options["database"], dict(options["var"]))
        with tqdm(total=100, disable=None, leave=False, bar_format="{l_bar}{bar}| {elapsed}") as bar:
            reading = code.read_for_import(
                options["name"] or "",
                partial(name_for, path=path),
                lambda done, total: bar.update(100 * done // total - bar.n),
            )
            stored = store(reading.repository, reading.name, warehouse, str(path), database=code.database)
        audit.record(None, audit.Verb.CHANGED, Message("Imported the repository {name}", name=stored.name))
        self.stdout.write("\n".join(_summary(stored)))


def _warehouse(name: str) -> Warehouse:
    if warehouse := Warehouse.objects.filter(name=name).first():
        return warehouse
    raise InputError(Message("There is no warehouse {name}. Add it with add_warehouse.", name=name))


def _summary(stored: Repository) -> list[str]:
    jobs = stored.jobs.filter(retired=False)
    return [
        _("Imported {name} from {path}").format(name=stored.name, path=stored.path),
        _("Tables: {count}").format(count=stored.tables.count()),
        _("Jobs: {count} (active: {active}, not runnable: {stuck}, retired: {retired})").format(
            count=jobs.count(),
            active=jobs.filter(active=True).count(),
            stuck=jobs.filter(runnable=False).count(),
            retired=stored.jobs.filter(retired=True).count(),
        ),
        _("Edges: {count}").format(count=stored.edges.count()),
        _("Findings: {count} (errors: {errors}, warnings: {warnings})").format(
            count=stored.findings.count(),
            errors=stored.findings.filter(severity="error").count(),
            warnings=stored.findings.filter(severity="warning").count(),
        ),
    ]
