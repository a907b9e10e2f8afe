import pytest

from lineage.dimensional.shapes import copies_whole, shape_of


@pytest.mark.parametrize(
    ("name", "layer", "comment", "columns", "loading", "shape"),
    [
        ("s.dwd_dim_goods", "DWD", "", "id", "added", "dimension"),
        ("s.dim_coupon", "DIM", "", "id start_date end_date", "added", "dimension"),
        ("s.dim_goods_snapshot", "DIM", "", "id", "added", "dimension"),
        ("s.dim_user", "DIM", "", "id start_date end_date", "merged", "zipper"),
        ("s.dwd_user_his", "DWD", "", "id valid_from valid_to", "replaced", "zipper"),
        ("s.dwd_member", "DWD", "会员拉链表", "id", "", "zipper"),
        ("s.dwd_member_temp", "DWD", "会员拉链表", "id", "merged", "other"),
        ("s.dwd_fact_coupon_use", "DWD", "", "id start_date end_date", "merged", "accumulating"),
        ("s.dwd_cart", "DWD", "", "id", "pictured", "periodic"),
        ("s.dwd_cart_full", "DWD", "", "id", "added", "periodic"),
        ("s.dwd_payment", "DWD", "", "id", "added", "transaction"),
        ("s.fact_sales", "", "", "id", "", "transaction"),
        ("s.dwt_user", "DWT", "", "id", "merged", "periodic"),
        ("s.ods_dim_user", "ODS", "", "id", "added", "other"),
        ("s.sales", "", "", "id", "added", "other"),
    ],
)
def test_shape(name, layer, comment, columns, loading, shape):
    assert shape_of(name, layer, comment, columns.split(), loading)[0] == shape


@pytest.mark.parametrize(
    ("command", "whole"),
    [
        ("sqoop import --target-dir '/in/${date}' --query 'select id from cart where $CONDITIONS'", True),
        ("sqoop import --target-dir /in/${date} --table pay --where \"day='${date}'\"", False),
        ("sqoop import --table pay --incremental append", False),
        ("python datax.py cart.json", False),
    ],
)
def test_only_an_import_that_selects_no_date_copies_whole(command, whole):
    assert copies_whole(command) is whole
