import pytest

from lineage.model import Column
from lineage.sensitivity.suggestions import suggest

CASES = {
    "phone": "mobile, userPhone, phone_num, tel2, sjhm, lxdh, shouji, c:收货人手机号, c:联系电话",
    "id_number": "id_card, idno, passport_no, sfzh, c:身份证号码",
    "email": "mail, email_address, youxiang, c:邮箱, c:E-mail",
    "name": "real_name, nickname, username, consignee, xm, xingming, name:用户姓名, c:收货人名称",
    "address": "address, delivery_addr, dizhi, c:收货具体地址",
    None: "name, sku_name, name:商品名称, hotel, ip_address, address_id, has_phone, phone_brand, "
    "model:手机型号, "
    "pic:图片地址列表, last_ip:最近一次登录IP地址, "
    "c:手机图标, email_count, c:是否绑定手机号, c:收货地址id",
}


@pytest.mark.parametrize("kind", CASES)
def test_names_and_comments(kind):
    for case in CASES[kind].split(", "):
        name, _, comment = case.partition(":")
        assert suggest("shop.goods", Column(name, "string", comment)) == kind, case


def test_the_table_and_the_type_count():
    assert suggest("shop.dim_user_info", Column("name")) == "name"
    assert suggest("shop.dim_user_level", Column("name")) is None
    assert suggest("shop.log", Column("common", "struct<os:string,phone:string>")) == "phone"
