"""What arrives for each date, as rows and as files. The same dates and scale always give the same."""

import datetime as dt
import json
from random import Random

from apps.demo.sources import assortment, visits
from apps.demo.sources.assortment import Row, Tables
from apps.demo.sources.trade import Trade
from apps.demo.sources.visits import Device

SEED = 7
FIRST_DEVICES, NEW_DEVICES = 50, 7  # at scale 1: on the first date, and on an average later one
LOGS = ("start_log", "event_log")
LANDING = "/landing"


def generate(dates: list[dt.date], scale: int = 1) -> dict[dt.date, Tables]:
    """The rows of a shop that opens on the first of these consecutive dates."""
    rng = Random(SEED)
    trade = Trade(rng)
    devices: list[Device] = []
    found = {}
    for date in dates:
        trade.offers = assortment.copies(dates[0], date)
        usual = NEW_DEVICES * visits.RHYTHM[date.weekday()] if devices else FIRST_DEVICES
        for _ in range(round(usual * scale * rng.uniform(0.8, 1.2))):
            earlier = rng.randrange(90) if date == dates[0] else 0
            joined = _between(rng, date - dt.timedelta(earlier), 6, 8)
            member = trade.register(joined) if rng.random() < 0.8 else None
            devices.append(Device.new(rng, len(devices) + 1, member, date))
        logs = _visit(rng, trade, [device for device in devices if device.visits(rng, date)], date)
        found[date] = logs | trade.offers | trade.close(date)
    return found


def files(date: dt.date, tables: Tables, landing: str = LANDING) -> dict[str, bytes]:
    parts = {f"{landing}/{name}/{date}/part-00000": _text(name, rows) for name, rows in tables.items()}
    return parts | {f"{landing}/{name}/{date}/_SUCCESS": b"" for name in tables}  # last, as Sqoop ends


def files_sent_once() -> dict[str, bytes]:
    tables = assortment.once()
    return {f"/warehouse/shop/ods_{name}/part-00000": _text(name, rows) for name, rows in tables.items()}


def _visit(rng: Random, trade: Trade, devices: list[Device], date: dt.date) -> Tables:
    starts, batches = [], []
    skus = trade.offers["sku"]
    popularity = [1 / (sku["id"] + 4) for sku in skus]
    for device in devices:
        for at in sorted(_between(rng, date, 8, 23) for _ in range(rng.choice([1, 1, 2]))):
            starts.append(visits.start(rng, device, at))
            for sku in rng.choices(skus, popularity, k=rng.randint(1, 3)):
                batches.append(visits.batch(rng, device, at, sku["id"]))
                if device.uid:
                    trade.browse(device.uid, sku, at)
            if device.uid:
                trade.check_out(device.uid, at)
    if starts:  # as in any real log, a line now and then has lost its device
        starts.append({field: value for field, value in starts[0].items() if field != "mid"})
    return {"start_log": starts, "event_log": batches}


def _between(rng: Random, date: dt.date, first_hour: int, last_hour: int) -> dt.datetime:
    seconds = rng.randrange(first_hour * 3600, last_hour * 3600)
    return dt.datetime.combine(date, dt.time()) + dt.timedelta(seconds=seconds)


def _text(name: str, rows: list[Row]) -> bytes:
    return "".join(f"{_json(row) if name in LOGS else _delimited(row)}\n" for row in rows).encode()


def _json(row: Row) -> str:
    return json.dumps(row, ensure_ascii=False, separators=(",", ":"))


def _delimited(row: Row) -> str:
    """Hive's text format, as Sqoop writes it."""
    return "\t".join(r"\N" if value is None else str(value) for value in row.values())
