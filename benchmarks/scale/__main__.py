import argparse
import gc
import os
import sys
from pathlib import Path

import django
from django.db import connection
from django.utils import timezone


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale")
    parser.add_argument("home", type=Path, help="the console's folder; an empty database is filled first")
    parser.add_argument("--only-fill", action="store_true", help="measure nothing")
    parser.add_argument("--port", type=int, default=8170, help="for the server, on 127.0.0.1")
    parser.add_argument("--seconds", type=int, default=45, help="for which loads are started among the users")
    parser.add_argument("--visits", type=int, default=40, choices=[10, 20, 40, 100], help="of each page")
    options = parser.parse_args()
    os.environ.update(TIERLINE_HOME=str(options.home), DJANGO_SETTINGS_MODULE="console.settings")
    os.environ.pop("REDIS_URL", None)  # `serve` does everything
    django.setup()

    from apps.accounts.models import User
    from apps.catalog.models import Table
    from benchmarks.scale import repository, timings
    from benchmarks.scale.database import USER, fill
    from console import database

    database.prepare()
    if not User.objects.exists() and not Table.objects.exists():
        gc.disable()  # or it would walk the million edges again and again
        if connection.vendor == "sqlite":
            connection.cursor().execute("pragma cache_size = -2000000")
        fill(repository.Size(), timezone.now())
        if connection.vendor == "postgresql":
            connection.cursor().execute("vacuum analyze")  # as it would have by itself, over the year
        connection.close()
        gc.enable()
    elif not User.objects.filter(username=USER).exists():
        sys.exit("This database is in use. Give the benchmark an empty one.")
    if not options.only_fill and not timings.measure(options.port, options.visits, options.seconds):
        sys.exit(1)


main()
