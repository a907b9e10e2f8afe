"""The business database: members, and orders that are paid, refunded and reviewed over the days after."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from random import Random
from typing import Any

from apps.demo.sources.assortment import PROVINCES, Row, Tables

COPIED = ("cart", "favor")
ADDED = ("order_line", "payment", "order_status_log", "comment", "refund", "activity_order")
CHANGED = ("order", "user", "coupon_use")
UNPAID, PAID, CANCELLED, FINISHED, REFUNDED = "1001", "1002", "1003", "1004", "1005"
FREIGHT, FREE_FROM = Decimal("8.00"), 99
MINUTE, HOUR = 60, 3600

Event = Callable[[dt.datetime], None]


class Trade:
    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.offers: Tables = {}  # the date's assortment
        self.counts: Counter[str] = Counter()
        self.unsent: dict[str, dict[int, Row]] = defaultdict(dict)
        self.agenda: dict[dt.date, list[tuple[dt.datetime, Event]]] = defaultdict(list)
        self.users: dict[int, Row] = {}
        self.carts: dict[int, list[Row]] = defaultdict(list)  # each member's items that are not ordered yet
        self.coupons: dict[int, Row] = {}  # each member's unused one

    def close(self, date: dt.date) -> Tables:
        """Do what was due on the date, and give the rows to deliver."""
        while self.agenda[date]:
            at, step = self.agenda[date].pop()
            step(at)
        rows = {name: list(map(dict, self.unsent[name].values())) for name in (*COPIED, *ADDED, *CHANGED)}
        for name in (*ADDED, *CHANGED):
            self.unsent[name].clear()
        return rows

    def register(self, at: dt.datetime) -> int:
        # No mobile number begins with 100, and no ID number with 000000.
        id = self.counts["user"] + 1
        born = dt.date(1970, 1, 1) + dt.timedelta(self.rng.randrange(12000))
        self.users[id] = self._add(
            "user",
            name=f"会员{id:05}",
            phone=f"100{id:08}",
            id_number=f"000000{born:%Y%m%d}{id % 10000:04}",
            gender=self.rng.choice("FM"),
            birthday=born,
            level=1,
            create_time=at,
            operate_time=None,
        )
        return id

    def browse(self, user: int, sku: Row, at: dt.datetime) -> None:
        if self._by_chance(0.3):
            favor = self._add("favor", user_id=user, sku_id=sku["id"], create_time=at, cancel_time=None)
            if self._by_chance(0.3):
                self._later(at, MINUTE, 72 * HOUR, lambda then: favor.update(cancel_time=then))
        if user not in self.coupons and self._by_chance(0.2):
            held = {"coupon_id": self.rng.choice(self.offers["coupon"])["id"], "user_id": user}
            times = {"get_time": at, "order_time": None, "pay_time": None}
            self.coupons[user] = self._add("coupon_use", **held, order_id=None, status="1401", **times)
        if self._by_chance(0.6):
            item = {"sku_id": sku["id"], "quantity": self.rng.choice([1, 1, 2, 3]), "price": sku["price"]}
            self.carts[user].append(self._add("cart", user_id=user, **item, create_time=at, order_time=None))

    def check_out(self, user: int, at: dt.datetime) -> None:
        if not self.carts[user] or self._by_chance(0.3):
            return
        id, items = self.counts["order"] + 1, self.carts.pop(user)
        lines = [self._line(id, item, at) for item in items]
        amount = sum((line["quantity"] * line["price"] for line in lines), Decimal())
        coupon, off = self._use_coupon(id, user, amount, at)
        benefit = off + self._join_activity(id, amount, at)
        freight = FREIGHT if amount < FREE_FROM else 0
        order = self._add(
            "order",
            user_id=user,
            province_id=user % len(PROVINCES) + 1,
            status=UNPAID,
            original_amount=amount,
            benefit_amount=benefit,
            freight=freight,
            final_amount=amount - benefit + freight,
            create_time=at,
            operate_time=None,
        )
        self._add("order_status_log", order_id=id, status=UNPAID, operate_time=at)
        if self._by_chance(0.88):
            patience = self.rng.choice([10 * MINUTE, 30 * MINUTE, 20 * HOUR])
            self._later(at, MINUTE, patience, partial(self._pay, order, lines, coupon))
        else:
            self._later(at, HOUR, 24 * HOUR, partial(self._move, order, CANCELLED))

    def _line(self, order: int, item: Row, at: dt.datetime) -> Row:
        item["order_time"] = at
        bought = {field: item[field] for field in ("user_id", "sku_id", "quantity", "price")}
        return self._add("order_line", order_id=order, **bought, create_time=at)

    def _use_coupon(self, order: int, user: int, amount: Decimal, at: dt.datetime) -> tuple[Row | None, int]:
        held = self.coupons.get(user)
        coupon = held and self.offers["coupon"][held["coupon_id"] - 1]
        if not held or not coupon or amount < coupon["condition_amount"]:
            return None, 0
        self._change("coupon_use", held, order_id=order, status="1402", order_time=at)
        return self.coupons.pop(user), coupon["benefit_amount"]

    def _join_activity(self, order: int, amount: Decimal, at: dt.datetime) -> int:
        running = {
            each["id"] for each in self.offers["activity"] if each["start_time"] <= at <= each["end_time"]
        }
        reached = [
            (tier["benefit_amount"], tier["activity_id"])
            for tier in self.offers["activity_rule"]
            if tier["activity_id"] in running and amount >= tier["condition_amount"]
        ]
        if not reached:
            return 0
        benefit, activity = max(reached)
        self._add("activity_order", activity_id=activity, order_id=order, create_time=at)
        return int(benefit)

    def _pay(self, order: Row, lines: list[Row], coupon: Row | None, at: dt.datetime) -> None:
        self._move(order, PAID, at)
        paid = {"order_id": order["id"], "user_id": order["user_id"], "amount": order["final_amount"]}
        self._add("payment", **paid, type=self.rng.choice(["1101", "1102", "1102", "1103"]), pay_time=at)
        if coupon:
            self._change("coupon_use", coupon, status="1403", pay_time=at)
        ending = self._refund if self._by_chance(0.12) else self._finish
        self._later(at, 12 * HOUR, 96 * HOUR, partial(ending, order, lines))

    def _refund(self, order: Row, lines: list[Row], at: dt.datetime) -> None:
        self._move(order, REFUNDED, at)
        reason = self.rng.choice(["1301", "1302", "1303"])
        for line in lines:
            returned = {field: line[field] for field in ("user_id", "order_id", "sku_id", "quantity")}
            share = line["quantity"] * line["price"] / order["original_amount"]
            amount = round(share * (order["original_amount"] - order["benefit_amount"]), 2)
            self._add("refund", **returned, amount=amount, reason=reason, create_time=at)

    def _finish(self, order: Row, lines: list[Row], at: dt.datetime) -> None:
        self._move(order, FINISHED, at)
        user = self.users[order["user_id"]]
        if self._by_chance(0.3):
            self._change("user", user, level=user["level"] + 1, operate_time=at)
        for line in lines:
            if self._by_chance(0.7):
                about = {field: line[field] for field in ("user_id", "sku_id", "order_id")}
                [rating] = self.rng.choices(["1201", "1202", "1203"], [7, 2, 2])
                self._add("comment", **about, rating=rating, create_time=at)

    def _move(self, order: Row, status: str, at: dt.datetime) -> None:
        self._change("order", order, status=status, operate_time=at)
        self._add("order_status_log", order_id=order["id"], status=status, operate_time=at)

    def _add(self, table: str, **fields: Any) -> Row:
        self.counts[table] += 1
        return self._change(table, {"id": self.counts[table]}, **fields)

    def _change(self, table: str, row: Row, **fields: Any) -> Row:
        row.update(fields)
        self.unsent[table][row["id"]] = row
        return row

    def _later(self, at: dt.datetime, least: int, most: int, step: Event) -> None:
        then = at + dt.timedelta(seconds=self.rng.randint(least, most))
        self.agenda[then.date()].append((then, step))

    def _by_chance(self, chance: float) -> bool:
        return self.rng.random() < chance
