from apps.runs.executor.orphans import in_the_way_of, stop, stop_next

__all__ = ["in_the_way_of", "stop", "stop_next"]
