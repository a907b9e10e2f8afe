"""The allowed syntax of each dialect, as a template for each kind of node. Any other node is refused."""

from sqlglot import exp

_OPERATORS = {
    **{exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%", exp.IntDiv: "DIV"},
    **{exp.EQ: "=", exp.NEQ: "<>", exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<="},
    **{exp.BitwiseAnd: "&", exp.BitwiseOr: "|", exp.BitwiseXor: "^", exp.DPipe: "||"},
    **{exp.And: "AND", exp.Or: "OR", exp.Escape: "ESCAPE"},
}
_ENDING = "{order};{cluster};{distribute};{sort};{limit}"
_AROUND = "{alias};{joins}"
_SETS = {exp.Union: "UNION", exp.Intersect: "INTERSECT", exp.Except: "EXCEPT"}
# Parts are divided by `;`. One is left out when the argument that it names is absent or false.
_FORMS: dict[type[exp.Expr], str] = {
    **{kind: f"{{this}} {sign} {{expression}}" for kind, sign in _OPERATORS.items()},
    **{
        kind: f"{{with_}};{{this}} {word};{{all}}ALL;{{expression}};{_ENDING}" for kind, word in _SETS.items()
    },
    exp.Select: "{with_};SELECT;{distinct};{expressions};{from_};{joins};{where};{group};{having};"
    "WINDOW {windows};" + _ENDING,
    exp.With: "WITH {expressions}",
    exp.CTE: "{alias} AS ({this})",
    exp.Subquery: f"{{with_}};({{this}});{_AROUND};{_ENDING}",
    exp.From: "FROM {this}",
    exp.Table: "{name};" + _AROUND,
    exp.TableAlias: "{this};({columns})",
    exp.Join: "{method};{side};{kind};JOIN {this};ON {on};USING ({using})",
    exp.Lateral: "LATERAL VIEW;{outer}OUTER;{this};{view};AS {columns}",
    exp.Where: "WHERE {this}",
    exp.Group: "GROUP BY;{expressions};WITH {rollup};WITH {cube};{grouping_sets}",
    exp.Rollup: "ROLLUP;({expressions})",
    exp.Cube: "CUBE;({expressions})",
    exp.GroupingSets: "GROUPING SETS ({expressions})",
    exp.Having: "HAVING {this}",
    exp.Order: "ORDER BY {expressions}",
    exp.Sort: "SORT BY {expressions}",
    exp.Cluster: "CLUSTER BY {expressions}",
    exp.Distribute: "DISTRIBUTE BY {expressions}",
    exp.Ordered: "{this};{desc}DESC;NULLS {nulls}",
    exp.Limit: "LIMIT {expression}",
    exp.Offset: "{expression}",
    exp.Window: "{this} {over};{named};{open}(;{alias};PARTITION BY {partition_by};{order};{spec};{open})",
    exp.WindowSpec: "{kind};{between}BETWEEN;{start};{start_side};AND {end};{end_side}",
    exp.Distinct: "DISTINCT;{expressions}",
    exp.IgnoreNulls: "{this} IGNORE NULLS",
    exp.RespectNulls: "{this} RESPECT NULLS",
    exp.Alias: "{this} AS {alias}",
    exp.Aliases: "{this} AS ({expressions})",
    exp.Column: "{name}",
    exp.Dot: "{this}.{expression}",
    exp.Bracket: "{this}[{expressions}]",
    exp.Star: "*",
    exp.Paren: "({this})",
    exp.Tuple: "(;{expressions};)",
    exp.Anonymous: "{this}(;{expressions};)",
    exp.Concat: "concat({expressions})",  # strings side by side
    exp.Extract: "EXTRACT({this} FROM {expression})",
    exp.Cast: "CAST({this} AS {to})",
    exp.TryCast: "CAST({this} AS {to})",  # as Hive's CAST is parsed
    exp.Interval: "INTERVAL {this};{unit}",
    exp.AtTimeZone: "{this} AT TIME ZONE {zone}",
    exp.Case: "CASE;{this};{ifs};ELSE {default};END",
    exp.If: "WHEN {this} THEN {true}",
    exp.Not: "NOT {this}",
    exp.Neg: "- {this}",
    exp.BitwiseNot: "~ {this}",
    exp.Any: "ANY {this}",
    exp.All: "ALL ({this})",
    exp.Exists: "EXISTS ({this})",
    exp.NullSafeEQ: "{this} <=> {expression}",
    exp.NullSafeNEQ: "{this} IS DISTINCT FROM {expression}",
    exp.Is: "{this} IS;{negate}NOT;{expression}",
    exp.In: "{this};{negate}NOT;IN;({expressions});{query}",
    exp.Between: "{this};{negate}NOT;BETWEEN {low} AND {high}",
    exp.Like: "{this};{negate}NOT;LIKE {expression}",
    exp.ILike: "{this};{negate}NOT;ILIKE {expression}",
    exp.RegexpLike: "{this};{negate}NOT;RLIKE {expression}",
    exp.Null: "NULL",
    exp.CurrentDate: "CURRENT_DATE",
    exp.CurrentTimestamp: "CURRENT_TIMESTAMP",
}
_POSTGRESQL = _FORMS | {
    exp.NullSafeEQ: "{this} IS NOT DISTINCT FROM {expression}",
    exp.RegexpLike: "{this};{negate}!~;{plain}~;{expression}",
    exp.BitwiseXor: "{this} # {expression}",
}
_NOT_IN_TRINO = {
    *(exp.Sort, exp.Cluster, exp.Distribute, exp.Aliases, exp.Concat, exp.ILike, exp.RegexpLike, exp.IntDiv),
    *(exp.BitwiseAnd, exp.BitwiseOr, exp.BitwiseXor, exp.BitwiseNot),
}
_TRINO = {
    kind: form.replace(_ENDING, "{order};OFFSET {offset};{limit}")
    for kind, form in _FORMS.items()
    if kind not in _NOT_IN_TRINO
} | {
    exp.Join: "{comma},;{side};{kind};{join}JOIN;{this};ON {on};USING ({using})",
    exp.Lateral: "LATERAL {this};{alias}",
    exp.Unnest: "UNNEST({expressions});{offset}WITH ORDINALITY;{alias}",
    exp.Values: "(VALUES {expressions});{alias}",
    exp.Group: "GROUP BY;{distinct}DISTINCT;{expressions}",
    exp.Order: "{this};ORDER BY {expressions}",  # also in an aggregate's brackets
    exp.Filter: "{this} FILTER ({expression})",
    exp.WithinGroup: "{this} WITHIN GROUP ({expression})",
    exp.Lambda: "({expressions}) -> {this}",
    exp.Array: "ARRAY[;{expressions};]",
    exp.Introducer: "{this} {expression}",  # DATE '2024-03-01'
    exp.TryCast: "TRY_CAST({this} AS {to})",
    exp.NullSafeEQ: "{this} IS NOT DISTINCT FROM {expression}",
    exp.Substring: "SUBSTRING({this};FROM {start};FOR {length};)",
    exp.StrPosition: "POSITION({substr} IN {this})",
    exp.Trim: "TRIM({position};{expression};FROM {this})",
    exp.CurrentTime: "CURRENT_TIME;({this})",
    exp.CurrentTimestamp: "CURRENT_TIMESTAMP;({this})",
    exp.Localtime: "LOCALTIME;({this})",
    exp.Localtimestamp: "LOCALTIMESTAMP;({this})",
}
FORMS = {"hive": _FORMS, "trino": _TRINO, "mysql": _FORMS, "postgres": _POSTGRESQL}
