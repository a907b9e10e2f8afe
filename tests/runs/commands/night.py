"""A repository that imports, sums and exports orders, with a stand-in Sqoop that copies rows."""

import datetime as dt
import os
from zoneinfo import ZoneInfo

from django.utils import timezone

from apps.catalog.models import Table
from apps.etl.models import Job
from apps.runs.models import Run
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse

# In this zone it is about noon, so no midnight passes while the tests run.
ZONE = f"Etc/GMT{timezone.now().hour - 12:+d}"
YESTERDAY = timezone.now().astimezone(ZoneInfo(ZONE)).date() - dt.timedelta(1)
BEFORE = YESTERDAY - dt.timedelta(1)
PASSWORD = "s3cret-of-mysql"

# `$OUTSIDE` is the other system: a file for each table. A test can put a `before` script there.
SQOOP = r"""#!/bin/bash
echo "$1" >> "$OUTSIDE/calls"
[ -f "$OUTSIDE/before-$1" ] && . "$OUTSIDE/before-$1"
verb=$1
while [ $# -gt 0 ]; do
  case $1 in --target-dir|--export-dir) folder=$2;; --update-key) upsert=1;; esac
  shift
done
if [ "$verb" = import ]; then
  rm -rf "$WAREHOUSE_FILES$folder"; mkdir -p "$WAREHOUSE_FILES$folder"
  cp "$OUTSIDE/orders" "$WAREHOUSE_FILES$folder/part-m-00000"; touch "$WAREHOUSE_FILES$folder/_SUCCESS"
else
  cat "$WAREHOUSE_TABLES$folder"/* >> "$OUTSIDE/sales"
  [ -z "$upsert" ] || { tac "$OUTSIDE/sales" | sort -sut, -k1,1 > "$OUTSIDE/new"; mv "$OUTSIDE"/{new,sales}; }
fi
"""
PROGRAMS = {
    "sqoop": SQOOP,
    "spark-submit": '#!/bin/bash\nexec bash "$@"\n',
    "datax.py": "#!/bin/bash\nexec sqoop datax\n",
}
HEAD = '#!/bin/bash\nday=${1:-$(date -d "-1 day" +%F)}\n'
CONNECT = f"--connect jdbc:mysql://db/shop --username etl --password {PASSWORD}"
FORMAT = "partitioned by (dt string) row format delimited fields terminated by ','"
PERIOD = """--where "date(made)='$day'" """
UPSERT = "--update-key day --update-mode allowinsert"


def files(where=PERIOD, mode=UPSERT):
    return {
        "ddl.sql": f"""
            create external table shop.ods_order (who string, fee bigint) {FORMAT} location '/w/ods_order';
            create external table shop.ads_sales (day string, fee bigint) {FORMAT} location '/w/ads_sales';
        """,
        "import.sh": f"sqoop import {CONNECT} --table orders {where} --delete-target-dir "
        "--target-dir /origin/orders/$day\n",
        "load.sh": """hive -e "load data inpath '/origin/orders/$day' """
        """overwrite into table shop.ods_order partition (dt='$day')"\n""",
        "sum.sh": """hive -e "insert overwrite table shop.ads_sales partition (dt='$day') """
        """select '$day', sum(fee) from shop.ods_order where dt='$day'"\n""",
        "export.sh": f"sqoop export {CONNECT} --table sales --export-dir /w/ads_sales/dt=$day {mode}\n",
    }


class Night:
    def __init__(self, folder, command, more=None, **options):
        self.command, self.root, self.outside = command, folder / "etl", folder / "outside"
        self.root.mkdir()
        self.outside.mkdir()
        for name, text in (files(**options) | (more or {})).items():
            (self.root / name).write_text(HEAD * name.endswith(".sh") + text)
        for name, text in PROGRAMS.items():
            (self.outside / name).write_text(text)
            (self.outside / name).chmod(0o755)
        self.variables = {"PATH": f"{self.outside}:{os.environ['PATH']}", "OUTSIDE": str(self.outside)}
        self.warehouse = Warehouse.objects.create(name="main", url="embedded://")
        self.orders("ann,1", "bo,2")

    def imported(self, *options):
        status, output = self.command("import_etl", self.root, "--name", "etl", *options)
        assert status == 0, output
        return output

    def orders(self, *rows):
        (self.outside / "orders").write_text("".join(f"{row}\n" for row in rows))

    def before(self, verb, script):
        (self.outside / f"before-{verb}").write_text(script)

    def read(self, name):
        return (self.outside / name).read_text().split() if (self.outside / name).exists() else []

    def load(self, date=YESTERDAY):
        return self.command("run_jobs", "--date", date)

    def rerun(self, date=YESTERDAY):
        return self.command("rerun", "shop.ods_order", "--date", date, "--yes")

    def job(self, verb):
        [job] = (each for each in Job.objects.filter(active=True) if getattr(each.spec, f"{verb}s"))
        return job

    def run(self, verb):
        return Run.objects.filter(job=self.job(verb)).last()

    def table(self, name):
        return Table.objects.get(name=f"shop.{name}")

    def sql(self, statement):
        with connect(self.warehouse) as session:
            return sorted(session.execute(statement))
