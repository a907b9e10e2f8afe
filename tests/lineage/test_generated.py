import os
from random import Random

from tests.lineage.inserts import DDL, TABLES, Writer
from tests.lineage.reading import edges, repository

CASES = int(os.environ.get("TIERLINE_TEST_CASES", "150"))


def test_a_random_insert_has_just_the_edges_that_were_put_into_it():
    for seed in range(CASES):
        sql, direct, indirect = Writer(Random(seed)).insert()

        read = repository({"schema.sql": ";\n".join(DDL), "load.sql": sql})

        assert not [each for each in read.findings if each.severity == "error"], sql
        wanted = {f"result.{name} < {source}" for name, sources in direct.items() for source in sources}
        assert edges(read) == wanted, sql
        deciding = {each.split(" < ")[1] for each in edges(read, "indirect") if each.startswith("result")}
        assert deciding - TABLES.keys() == indirect, sql
