"""From what someone asks for to the plan that would do it. Nothing here changes anything."""

from apps.runs.proposals.proposing import YEARS, Ask, Proposal, look, propose, refuse_future, warehouses_for

__all__ = ["YEARS", "Ask", "Proposal", "look", "propose", "refuse_future", "warehouses_for"]
