"""Invents what reading a large ETL repository would give: layered tables, with their jobs and edges."""

from dataclasses import dataclass, replace
from itertools import accumulate
from random import Random

from lineage import model
from lineage.jobs.steps import read_step
from lineage.messages import Message
from lineage.sql.names import name_parts


@dataclass(frozen=True)
class Size:
    tables: int = 10_000
    columns: int = 300_000
    edges: int = 1_000_000
    jobs: int = 1_000  # that have runs; something else runs the jobs of the other tables
    days: int = 365
    readers: int = 500  # of `HUB`
    widest: int = 1_000  # the columns of `WIDE`


SOURCE = "mysql:trade.order_0"  # its `user_id` reaches much of the warehouse
HUB = "dim.dim_user_0"
WIDE = "dws.dws_user_0"

SHARES = {"source": 8, "ods": 20, "dim": 4, "dwd": 26, "dws": 20, "dwt": 5, "ads": 15, "export": 2}
READS = {
    "ods": ["source"],
    "dim": ["ods"],
    "dwd": ["ods", "ods", "dim", "dwd"],
    "dws": ["dwd", "dwd", "dim", "dws"],
    "dwt": ["dws"],
    "ads": ["dws", "dwt", "dim", "dws", "ads"],
    "export": ["ads"],
}
AREAS = {"trade": "交易", "member": "会员", "traffic": "流量", "supply": "供应链", "finance": "财务"}
THINGS = {
    **{"order": "订单", "user": "用户", "payment": "支付", "refund": "退款", "sku": "商品", "cart": "购物车"},
    **{
        "coupon": "优惠券",
        "shop": "门店",
        "stock": "库存",
        "visit": "访问",
        "search": "搜索",
        "bill": "账单",
    },
}
MEASURES = {"id": "编号", "count": "次数", "amount": "金额", "status": "状态", "type": "类型", "rate": "比率"}
SPANS = {"": "", "_1d": "当日", "_7d": "近7日", "_30d": "近30日", "_total": "累计"}
CHANNELS = {"": "", "app_": "移动端", "web_": "网页端", "new_": "新增"}
VOCABULARY = [
    model.Column(f"{channel}{thing}_{measure}{span}", type_, f"{when}{where}{what}{how}")
    for channel, where in CHANNELS.items()
    for thing, what in THINGS.items()
    for measure, how in MEASURES.items()
    for span, when in SPANS.items()
    for type_ in ["decimal(16,2)" if measure in ("amount", "rate") else "bigint"]
    if (channel, thing, measure, span) != ("", "user", "id", "")
]
KEY = model.Column("user_id", "bigint", "用户编号")
PHONE = model.Column("phone", "string", "手机号")
DATE = model.Column("dt", "string", "业务日期", is_partition=True)
TODAY = "dt = '${date}'"


class Invention:
    """`repository` has everything, and `run` names the tables that Tierline loads, sources first."""

    def __init__(self, size: Size, random: Random) -> None:
        self.size, self.random = size, random
        self.repository = model.Repository()
        self.run: dict[str, model.Job] = {}
        self.layers: dict[str, list[model.Table]] = {layer: [] for layer in SHARES}
        self.counts = dict(zip(SHARES, split(size.tables, list(SHARES.values())), strict=True))
        loaded = list(SHARES)[1:-1]
        self.run_counts = dict(zip(loaded, split(size.jobs, [SHARES[each] for each in loaded]), strict=True))
        places = [(layer, number) for layer, count in self.counts.items() for number in range(count)]
        self.hub_readers = set(random.sample([p for p in places if p[0] in ("dwd", "dws")], size.readers))
        weights = [0 if place == ("dws", 0) else random.lognormvariate(0, 0.6) for place in places]
        widths = [4 + n for n in split(size.columns - size.widest - 4 * (size.tables - 1), weights)]
        widths[places.index(("dws", 0))] = size.widest
        self.columns_left = sum(w for w, p in zip(widths, places, strict=True) if p[0] in loaded[1:])
        for (layer, number), width in zip(places, widths, strict=True):
            self.add(layer, number, width)

    def add(self, layer: str, number: int, width: int) -> None:
        sources = self.sources(layer, number)
        table = self.table(layer, number, width, sources)
        self.repository.tables[table.name] = table
        self.layers[layer].append(table)
        if layer in ("ods", "export"):
            self.transfer(sources[0], table)
        if not table.outside:
            job = self.load_files(table) if layer == "ods" else self.compute(table, sources)
            self.repository.jobs.append(job)
            if number < self.run_counts[layer]:
                self.run[table.name] = job

    def sources(self, layer: str, number: int) -> list[model.Table]:
        """The first tables of each layer are read the most. What Tierline loads reads nothing else."""
        if layer == "source":
            return []
        found = [self.repository.tables[HUB]] if (layer, number) in self.hub_readers else []
        for below in READS[layer][: self.random.randint(2, 5)]:
            limit = self.run_counts.get(below) if number < self.run_counts.get(layer, 0) else None
            if pool := self.layers[below][:limit]:
                found.insert(0, pool[int(len(pool) * self.random.random() ** 2) if number else 0])
        return list({table.name: table for table in found}.values())

    def table(self, layer: str, number: int, width: int, sources: list[model.Table]) -> model.Table:
        area, thing = self.random.choice(list(AREAS)), self.random.choice(list(THINGS))
        if not number:
            area, thing = "trade", "order" if layer in ("source", "ods") else "user"
        inherited = [column for source in sources for column in source.columns if not column.is_partition]
        if layer not in ("ods", "export"):
            inherited = self.random.sample(inherited, min(len(inherited), width // 2))
        elif layer == "export":
            thing = f"{thing}_report"
        personal = [PHONE] if layer == "source" and number % 10 == 0 else []
        columns = [*dict.fromkeys([KEY, *personal, *inherited, *self.random.sample(VOCABULARY, width)])]
        if layer in ("source", "export"):
            return model.Table(f"mysql:{area}.{thing}_{number}", layer, columns[:width])
        name, comment = f"{layer}.{layer}_{thing}_{number}", f"{AREAS[area]}域{THINGS[thing]}表，每日更新"
        dated = layer != "dwt"
        plain = columns[: width - dated]
        lines = ",\n".join(f"  {each.name} {each.type} comment '{each.comment}'" for each in plain)
        partition = "\npartitioned by (dt string comment '业务日期')" * dated
        return model.Table(
            name,
            columns=plain + [DATE] * dated,
            comment=comment,
            date_keys={"dt": "%Y-%m-%d"} if dated else {},
            ddl=f"create table {name} (\n{lines}\n) comment '{comment}'{partition}",
            file=f"ddl/{layer}/{thing}_{number}.sql",
            line=1,
        )

    def transfer(self, source: model.Table, target: model.Table) -> None:
        verb = "export" if target.outside else "import"
        file, line = f"sqoop/{verb}.sh", len(self.repository.tables)
        command = f"sqoop {verb} --table {(target if target.outside else source).name.partition('.')[2]}"
        transfers = self.repository.exports if target.outside else self.repository.imports
        transfers.append(model.Transfer(source.name, target.name, command, file, line))
        self.repository.edges += [
            model.Edge(source.name, each.name, target.name, each.name, "direct", file, line, copied=True)
            for each in target.columns
            if each in source.columns
        ]

    def load_files(self, table: model.Table) -> model.Job:
        path = f"/landing/{table.name}/${{date}}"
        sql = f"load data inpath '{path}' overwrite into table {table.name} partition ({TODAY})"
        return job_of(table, sql, [], model.Write(table.name, model.Mode.FILES, path))

    def compute(self, table: model.Table, sources: list[model.Table]) -> model.Job:
        mode = model.Mode.PARTITION if table.date_keys else model.Mode.SNAPSHOT
        reads = [model.Read(s.name, 0, 0) if s.date_keys else model.Read(s.name) for s in sources]
        job = job_of(table, "", reads, model.Write(table.name, mode))
        alias = {source.name: f"t{n}" for n, source in enumerate(sources)}
        offered = {c.name: s.name for s in reversed(sources) for c in s.columns if not c.is_partition}
        numbers = [(s.name, c.name) for s in sources for c in s.columns if c.type != "string"]
        edges = []

        def link(ends: list[tuple[str, str]], column: str, text: str, copied: bool = False) -> str:
            kind = "direct" if column else "indirect"
            edges.extend(
                model.Edge(*end, table.name, column, kind, job.file, 3, text, job.name, copied)
                for end in ends
            )
            return text

        first, *joined = alias
        body = f"from {first} t0"
        for name in joined:
            on = link([(name, KEY.name), (first, KEY.name)], "", f"{alias[name]}.user_id = t0.user_id")
            body += f"\njoin {name} {alias[name]} on {on}"
        filters = [link([(s.name, "dt")], "", f"{alias[s.name]}.{TODAY}") for s in sources if s.date_keys]
        filters.append(link([numbers[-1]], "", f"{alias[numbers[-1][0]]}.{numbers[-1][1]} >= 0"))
        plain = [column.name for column in table.columns if not column.is_partition]
        values = {
            name: link([(offered[name], name)], name, f"{alias[offered[name]]}.{name}", copied=True)
            for name in plain
            if name in offered
        }
        # Each table takes its share of the edges that are left, so that the whole comes to its size.
        share = (self.size.edges - len(self.repository.edges)) * len(table.columns) // self.columns_left
        self.columns_left -= len(table.columns)
        computed = [name for name in plain if name not in offered]
        counts = split(max(0, share - len(edges)), [self.random.expovariate(1) for _ in computed])
        for name, count in zip(computed, counts, strict=True):
            ends = self.random.sample(numbers, min(len(numbers), count or 1))
            values[name] = link(ends, name, " + ".join(f"{alias[t]}.{c}" for t, c in ends))
        select = ",\n".join(f"  {values[name]} as {name}" for name in plain)
        target = f"{table.name} partition ({TODAY})" if table.date_keys else table.name
        sql = f"insert overwrite table {target}\nselect\n{select}\n{body}\nwhere {' and '.join(filters)}"
        self.repository.edges += edges
        if len(self.repository.jobs) % 4 == 0:
            message = Message("Nothing creates {table}. Correct the name, or add its DDL.", table=table.name)
            severity = self.random.choice(["error", "warning", "warning", "info", "info", "info"])
            self.repository.findings.append(model.Finding("unknown_table", severity, job.file, 3, message))
        return replace(job, steps=[read_step(sql, job.file, 3)])


def job_of(table: model.Table, sql: str, reads: list[model.Read], write: model.Write) -> model.Job:
    layer, name = name_parts(table.name)
    file = f"bin/{layer}/{name}.sh"
    statements = [read_step(sql, file, 3)]
    return model.Job(f"load_{layer}:{name}", file, 2, steps=statements, reads=reads, writes=[write])


def split(total: int, weights: list[float] | list[int]) -> list[int]:
    """Whole numbers in about these proportions, which add up to `total`."""
    whole = sum(weights)
    ends = [round(total * each / whole) for each in accumulate(weights)]
    return [end - start for start, end in zip([0, *ends], ends, strict=False)]
