import pytest

from lineage.messages import InputError
from quality.expressions import conditions

TYPES = {
    "fee": "int",
    "status": "string",
    "paid": "boolean",
    "user": "struct<id:int>",
    "tags": "array<string>",
}


@pytest.mark.parametrize(
    "text",
    [
        "status <> 'test' and not paid",
        "STATUS in ('a;b', \"it's\", '--', 'x\\'y', '付款') -- it's a comment; with )",
        "fee /* ) or ( */ between -1 and 1e3",
        "`user`.id is not null or size(tags) > 0 or tags[0] = 'reflect('",
        "status rlike '^\\\\d{11}$' and $1 <=> 1",
        "case when paid then fee > 0 else true end",
        "not (fee in (1, 2)) and (cast(fee as decimal(9)) between (1) and (2) or`MD5`(status) like ('A'))",
        "array_contains(tags, 'x')",
        "greatest(fee, 0) = fee and status not like 'a%'",
    ],
)
def test_conditions_that_are_accepted(text):
    conditions.check(text, ["fee"], TYPES)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("paid; drop table t", "cannot hold ;"),
        ("paid) or (true", "brackets do not match"),
        ("(paid", "brackets do not match"),
        ("status = 'a", "not closed"),
        ("status = 'a\\'", "not closed"),
        ("paid /* on", "not closed"),
        ("status = '${env:HOME}'", "cannot hold ${"),
        ("fee in (select fee from t)", "subquery"),
        ("exists (select 1)", "subquery"),
        ("select true", "subquery"),
        ("reflect('a', 'b') = ''", "reach outside"),
        ("`Java_Method` /**/ ('a', 'b') = ''", "reach outside"),
        ("in_file(status, 'list.txt')", "reach outside"),
        ("my_udf(status) = ''", "reach outside"),
        ("tools.upper(status) = ''", "reach outside"),
        ("`tools` . `UPPER` -- \n (status) = ''", "reach outside"),
        ("`then`(status) = ''", "reach outside"),
        ("$1('a', 'b') = ''", "reach outside"),
        ("upper(xpath_string(status, 'a')) = ''", "reach outside"),
        (r"status = r'\' or reflect(status) = \''", "cannot hold r"),
        ("sum(fee) > 0", "cannot aggregate"),
        ("row_number() over (order by fee) = 1", "cannot aggregate"),
        ("feee > 0", "no column feee"),
        ("other.fee > 0", "no column other"),
        ("fee + 1", "true or false"),
        ("paid and fee", "true or false"),
        ("paid, paid", "true or false"),
        ("paid as x", "true or false"),
        ("-- nothing", "true or false"),
        ("paid union select 1", ""),
        ("paid limit 1", ""),
        ("fee >", "does not parse"),
        ("status = ‘a’", "cannot hold ‘"),
        ("$2 > 0", "$2 stands for no column"),
        ("$0 > 0", "$0 stands for no column"),
        ("(" * 21 + "paid" + ")" * 21, "nest"),
        ("paid or " * 2000 + "paid", "characters"),
        ("not " * 2000 + "paid", "nested"),
    ],
    ids=lambda value: value[:30],
)
def test_conditions_that_are_refused(text, cause):
    with pytest.raises(InputError) as refusal:
        conditions.check(text, ["fee"], TYPES)
    assert cause in str(refusal.value)


def test_positions_are_whole_numbers_outside_strings():
    columns = [f"c{number}" for number in range(1, 11)]
    assert conditions.to_sql("$10 = $1 or $1 = '$1' -- $2", columns) == "(`c10` = `c1` or `c1` = '$1')"
