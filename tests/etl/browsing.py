"""A small shop, and the steps of importing it in the browser."""

import io
import zipfile

from django.core.files.uploadedfile import SimpleUploadedFile

from apps.etl.imports import uploads
from apps.etl.models import Edge, Import

DDL = """create table ods_order (id string, fee int) partitioned by (dt string);
create table dwd_order (id string, fee int) partitioned by (dt string);
create table ads_fee (total int) partitioned by (dt string);
"""
LOAD = """mysql -uroot -phunter2 -e 'select 1'
hive -e "insert overwrite table dwd_order partition (dt='$1')
select id, fee from ods_order where dt='$1'"
"""
SHOP = {"ddl.sql": DDL, "bin/load.sh": LOAD}


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def upload(client, files=SHOP):
    client.post("/imports/", {"zip": SimpleUploadedFile("shop.zip", zipped(files)), "database": "shop"})
    return Import.objects.first()


def paste(client, sql):
    client.post("/imports/paste/", {"sql": sql, "database": "shop"})
    return Import.objects.first()


def preview(client, row):
    uploads.read(row.pk)
    return client.get(row.get_absolute_url())


def confirm(client, page):
    row = page.context["import"]
    return client.post(f"/imports/{row.pk}/confirm/", {"digest": page.context["digest"]}, follow=True)


def bring_in(client, files=SHOP):
    return confirm(client, preview(client, upload(client, files)))


def sources(table, column):
    edges = Edge.objects.filter(target_table__name=table, target_column__name=column)
    return {str(edge.source_column) for edge in edges}
