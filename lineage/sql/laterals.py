"""Lateral views among joins.

Hive refuses them there, and Spark takes them after the last join, as sqlglot does. A join that follows one
would be given to the wrong query, so each is parsed as a join, and is then made a lateral view again.
"""

from sqlglot import exp


def restore_views(holder: exp.Expr) -> None:
    """One that directly follows a joined source goes to that source, and any other to `holder`."""
    joins: list[exp.Expr] = []
    for join in holder.args["joins"]:
        if not (isinstance(join.this, exp.Lateral) and join.this.args.get("view")):
            joins.append(join)
        elif joins and not _has_condition(joins[-1]):
            joins[-1].this.append("laterals", join.this)
            if _has_condition(join):
                joins[-1].set("on", join.args.get("on"))
                joins[-1].set("using", join.args.get("using"))
        else:
            holder.append("laterals", join.this)
    holder.set("joins", joins or None)


def _has_condition(join: exp.Expr) -> bool:
    """The parser gives ON TRUE to a join that has none."""
    return bool(join.args.get("using")) or join.args.get("on") not in (None, exp.true())
