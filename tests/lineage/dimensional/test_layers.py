import random

from lineage.dimensional.layers import layer_of, possible_moves

WORDS = ["a", "b", "tmp", "a_b", "b_a", "tmp_a"]
NAMES = [f"{database}.{table}" for database in WORDS for table in WORDS]
PATTERNS = [
    shape.format(word)
    for word in ("a", "b", "tmp", "[ab]", "?")
    for shape in ("{}", "{}_*", "*_{}", "{}.*", "*.{}", "a.{}*", "*")
]


def test_no_name_changes_layer_in_a_way_that_was_not_foreseen():
    rng = random.Random(1)

    def layers():
        return {name: rng.sample(PATTERNS, 2) for name in rng.sample("XYZ", rng.randint(1, 3))}

    for _ in range(300):
        before = layers()
        pairs = list((before | layers()).items())
        after = dict(rng.sample(pairs, rng.randint(1, len(pairs))))
        moves = {(layer_of(name, before), layer_of(name, after)) for name in NAMES}
        assert {(old, new) for old, new in moves if old != new} <= possible_moves(before, after)
        assert not possible_moves(before, before)
