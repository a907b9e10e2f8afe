"""Every kind of rule equals plain Python, on tables with NULLs, empty strings and empty partitions."""

from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from apps.checks.measurements.table_checks import current_results
from apps.checks.results.samples import failing_rows
from tests.checks.shop import day

TEXT = st.sampled_from([None, "", "a", "A", "b"])
MONEY = st.sampled_from([None, "0.10", "0.20", "-0.30", "1234567890123456.78"])
ROWS = st.lists(st.tuples(TEXT, TEXT, st.sampled_from([None, -1, 0, 1]), MONEY), max_size=8)
COLUMNS = "a string, b string, n int, m decimal(18,2)"


def total(rows, place):
    return sum(Decimal(row[place] or 0) for row in rows)


def filled(rows, place):
    return [row[place] for row in rows if row[place] is not None]


def ratio(part, whole):
    return Decimal(str(part / whole)) if whole else None


def orphans(keys, other_keys):
    return sum(None not in key and key not in other_keys for key in keys)


# Each rule, and its count from the rows that pass `where` and the other table's rows.
COUNTS = {
    "row_count": lambda rows, _: len(rows),
    "nulls, columns: [a, n]": lambda rows, _: sum(None in (row[0], row[2]) for row in rows),
    "nulls, columns: [b, n], empty_is_null: true": lambda rows, _: sum(
        not row[1] or row[2] is None for row in rows
    ),
    "duplicates, columns: [a]": lambda rows, _: len(rows) - len({row[0] for row in rows}),
    "duplicates, columns: [a, b]": lambda rows, _: len(rows) - len({row[:2] for row in rows}),
    "value_range, columns: [n], must: $1 > 0": lambda rows, _: sum(row[2] != 1 for row in rows),
    "value_range, columns: [a, b], must: $1 = $2, allow_null: true": lambda rows, _: sum(
        None not in row[:2] and row[0] != row[1] for row in rows
    ),
    "cross_table, other: other, other_where: n = 1": lambda rows, other: (
        len(rows) - sum(row[2] == 1 for row in other)
    ),
    "cross_sum, columns: [m], other: other": lambda rows, other: total(rows, 3) - total(other, 3),
    "cross_sum, columns: [n], other: other, other_columns: [m], other_where: a = 'a'": lambda rows, other: (
        total(rows, 2) - total([row for row in other if row[0] == "a"], 3)
    ),
    "references, columns: [n], other: other": lambda rows, other: orphans(
        [row[2:3] for row in rows], [row[2:3] for row in other]
    ),
    "references, columns: [a, b], other: other, other_columns: [b, a], other_where: n >= 0": (
        lambda rows, other: orphans(
            [row[:2] for row in rows], [(row[1], row[0]) for row in other if row[2] in (0, 1)]
        )
    ),
    "metric, value: sum(m)": lambda rows, _: total(rows, 3) if filled(rows, 3) else None,
    "metric, value: avg(n)": lambda rows, _: ratio(sum(filled(rows, 2)), len(filled(rows, 2))),
    "metric, value: 'count(DISTINCT a, b)'": lambda rows, _: len({r[:2] for r in rows if None not in r[:2]}),
    "metric, value: count(a) / count(*)": lambda rows, _: ratio(len(filled(rows, 0)), len(rows)),
    "metric, value: 'coalesce(max(n), 5) + count(distinct (b))'": lambda rows, _: (
        max(filled(rows, 2), default=5) + len(set(filled(rows, 1)))
    ),
}
FILTERS = {"": lambda row: True, ", where: n >= 0 or a = 'a'": lambda row: row[2] in (0, 1) or row[0] == "a"}
QUERY = (
    "select t.a from t left join other o on t.n = o.n and o.dt = t.dt where t.dt = '${date}' and o.n is null"
)


def unmatched(rows, other):
    return Counter((row[0],) for row in rows if row[2] not in filled(other, 2))


@pytest.mark.slow
def test_counts_and_samples_equal_plain_python(shop):
    cases = [(kind, where) for kind in COUNTS for where in FILTERS]
    shop.create("other", COLUMNS)
    table = shop.create("t", COLUMNS)
    shop.rules(
        "t",
        *(f"name: r{n}, kind: {''.join(case)}, day_over_day: {{max: 0}}" for n, case in enumerate(cases)),
        f'name: query, kind: sql, query: "{QUERY}", day_over_day: {{max: 0}}',
    )

    @settings(max_examples=12, phases=[Phase.explicit, Phase.generate])  # shrinking would take minutes
    @example([], [], [], [])
    @given(ROWS, ROWS, ROWS, ROWS)
    def compare(yesterday, today, other_yesterday, other):
        for name, days in {"t": (yesterday, today), "other": (other_yesterday, other)}.items():
            for number, rows in enumerate(days, 1):
                shop.load(name, number, rows)
        shop.check("t", 2)
        assert len([sql for sql in shop.sent if not sql.endswith("1 = 0")]) == 4  # two scans, two queries
        *results, queried = current_results(table, day(2))
        assert queried.count == unmatched(today, other).total(), queried.message
        assert queried.earlier == {"day_over_day": unmatched(yesterday, other_yesterday).total()}
        if queried.count:
            assert Counter(failing_rows(queried, shop).rows) == unmatched(today, other)
        for (kind, where), result in zip(cases, results, strict=True):
            rows, before = (list(filter(FILTERS[where], each)) for each in (today, yesterday))
            assert (result.count, result.rows) == (COUNTS[kind](rows, other), len(rows)), result.message
            if (earlier := COUNTS[kind](before, other_yesterday)) is not None:
                assert result.earlier == {"day_over_day": earlier}
            if where and result.has_rows_to_show:
                sample = failing_rows(result, shop, columns=["a", "b", "n"]).rows
                assert Counter(sample) <= Counter(row[:3] for row in rows)
                assert COUNTS[kind](sample, other) == result.count

    compare()
