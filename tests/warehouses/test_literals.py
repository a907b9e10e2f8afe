from lineage.sql.literals import literal

TEXTS = [
    *("", "it's", '"a"', "a;b", "订单", "100%_", "a\n-- b\nc\r\t", "' -- /* x"),
    *("\\", "\\'", r"\n \u0041 \101 \% \_ \\%"),
    *("${share}", "$${hivevar:share}{", r"\${share} $\{share}", "${system:user.name}"),
]


def test_a_literal_gives_back_its_text(session):
    session.execute("set hivevar:share=expanded")
    assert session.execute(f"select {', '.join(map(literal, TEXTS))}") == [tuple(TEXTS)]
