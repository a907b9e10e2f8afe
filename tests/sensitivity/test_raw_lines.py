"""Of a raw line, only what is provably apart from the sensitive fields is clear."""

import pytest

from tests.sensitivity.code import decide, load, tagged

pytestmark = pytest.mark.django_db

LOG = "create table log (line string, k string); create table p (phone string);\n"
PHONE = "get_json_object(line, '$.user.phone')"
USER = "get_json_object(line, '$.user')"


def check(phone, sensitive, clear, source="log", more=""):
    """Each expression loads a column of its own."""
    values = [*sensitive, *clear]
    found = load(
        f"""{LOG}{more} create table o ({", ".join(f"c{n} string" for n in range(len(values)))});
        insert overwrite table p select {phone} from {source};
        insert overwrite table o select {", ".join(values)} from {source};"""
    )
    assert [value for n, value in enumerate(values) if f"o.c{n}" in found] == sensitive
    return found


def test_json_paths():
    paths = ["$", "$.user", "$.user.phone.area", "$.*", "$.user.*", "$..phone", "$.USER.Phone", "$.user[0]"]
    paths += ["$.user[*].phone", "$.user.phone!", "$.${which}", "$[0].user.phone"]
    paths += ['$.user["age"]', "$.user[age]", "$.user[-1]", '$["os"]', "$.user[0:1].age", "os", ""]
    sensitive = [
        *(f"get_json_object(line, '{path}')" for path in paths),
        *("line", "lcase(line)", "nvl2(line, line, '')", "my_udf(line)", "db.my_udf(line, 'os')"),
        *("get_json_object(line, k)", "get_json_object(line, concat('$.', 'os'))", "split(line, ',')[1]"),
        *("regexp_extract(line, 'os:(.*)', 1)", "str_to_map(line)['os']", "reverse(line)", "substr(line, 9)"),
        "get_json_object(replace(line, 'phone', 'os'), '$.user.os')",
        "concat(get_json_object(line, '$.os'), line)",
        f"nvl(get_json_object(line, '$.os'), {USER})",
        f"if({PHONE} like '138%', 1, 0)",
        f"get_json_object({USER}, '$.phone')",
        f"named_struct('x', {USER}).x",
        "(select max(line) from log)",
        "lag(get_json_object(line, '$.os')) over (order by line)",
    ]
    clear = [
        *(
            f"get_json_object(line, '{path}')"
            for path in ("$.os", "$.user.phones", "$.phone", "$.items[0].id", "$.user[*].age", '$.os["a"]')
        ),
        *(f"get_json_object({USER}, '$.age')", "my_udf(get_json_object(line, '$.os'))", "k"),
        "cast(get_json_object(nvl(trim(line), '{}'), '$.user.age') as int) + 1",
        f"named_struct('x', {USER}, 'y', k).y",
    ]
    assert "log.line" in check(PHONE, sensitive, clear)


def test_json_tuple_in_several_steps():
    source = """(select line, k, u, os, tel, age, any from log
        lateral view json_tuple(line, 'user', 'os', k) a as u, os, any
        lateral view json_tuple(u, 'phone', 'age') b as tel, age) s"""
    check("tel", ["u", "any", PHONE, "upper(u)"], ["os", "age", "get_json_object(u, '$.town')"], source)


def test_through_tables_and_views():
    more = f"""create table mid (u string); insert overwrite table mid select {USER} from log;
        create view v as select u, line from mid, log;"""
    sensitive, clear = (
        ["u", PHONE, USER],
        ["get_json_object(u, '$.age')", "get_json_object(line, '$.user.age')"],
    )
    check("get_json_object(u, '$.phone')", sensitive, clear, "v", more)


def test_struct_fields_and_map_keys():
    more = (
        "create table s (r struct<who:struct<c:string,age:int>,os:string>, m map<string,string>, k string);"
    )
    sensitive = ["r", "r.who", "s.r.who.c", "f(r)", "m[k]", "m['c']", "map_values(m)"]
    check("nvl(r.who.c, m['c'])", sensitive, ["r.os", "r.who.age", "m['os']"], "s", more)


def test_pieces_of_one_split():
    sensitive = ["split(line, ';')[0]", "split(line, ',')", "split(line, ',')[2]", "split(line, ',')[k]"]
    check("split(line, ',')[2]", sensitive, ["split(line, ',')[0]"])


def test_fields_of_an_exploded_array():
    source = "log lateral view explode(split(get_json_object(line, '$.events'), '@')) x as e"
    sensitive = ["e", "get_json_object(line, '$.events[0].os')"]
    clear = ["get_json_object(e, '$.os')", "get_json_object(line, '$.os')"]
    check("get_json_object(e, '$.p')", sensitive, clear, source)


def test_a_phone_taken_by_an_unknown_function_may_be_in_any_field():
    check("my_udf(line)", ["get_json_object(line, '$.os')"], ["k"])


def test_a_field_that_only_chooses_the_phone_is_clear():
    kind = "get_json_object(line, '$.kind')"
    check(f"case when line is not null and {kind} = 'a' then {PHONE} end", [USER], [kind])


def test_a_line_is_found_beside_a_known_source():
    check("nvl(phone, my_udf(line))", ["line"], ["k"], "log, u", "create table u (phone string);")


def test_two_statements_of_one_job_both_count():
    assert "o.c" in load(
        f"""{LOG} create table o (c string); insert overwrite table p select {PHONE} from log;
        insert overwrite table o select get_json_object(line, '$.os') from log;
        insert into table o select {USER} from log;"""
    )


def test_a_line_that_a_steward_confirms_is_sensitive_as_a_whole():
    check(PHONE, [], ["get_json_object(line, '$.os')"])
    decide("log", "line", "sensitive")
    assert "o.c0" in tagged()


def test_a_dismissed_line_is_tagged_again_when_a_sensitive_field_is_newly_taken():
    sql = (
        "create table log (line string); create table s as select get_json_object(line, '$.m') mail from log;"
    )
    load(sql)
    decide("log", "line", "dismissed")
    sql += "create table o as select line, get_json_object(line, '$.os') os from log;"
    assert load(sql) == {"s.mail"}
    assert load(f"{sql} create table p as select {PHONE} phone from log;") == {
        "s.mail",
        "p.phone",
        "log.line",
        "o.line",
    }
    decide("log", "line", "dismissed")
    assert tagged() == {"s.mail", "p.phone"}


def test_a_table_that_takes_itself_apart_ends():
    twice = "nvl(get_json_object(line, '$.a'), get_json_object(line, '$.b'))"
    check(PHONE, ["line"], ["k"], more=f"insert overwrite table log select {twice}, k from log;")
