import pytest

from lineage.messages import InputError


@pytest.mark.parametrize(
    "value",
    [
        "n",
        "sum(n) + n",
        "sum(max(n))",
        "sum(n) over ()",
        "sum(n), sum(n)",
        "sum(nope)",
        "1",
        "(select 1)",
        "max(reflect('java.lang.Math', 'abs', n))",
        "sum(n) as total",
    ],
)
def test_what_is_not_one_figure_is_refused(shop, value):
    shop.create("t", "n int")
    with pytest.raises(InputError):
        shop.rules("t", f'name: m, kind: metric, value: "{value}", count: {{min: 0}}')
