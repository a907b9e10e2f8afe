"""The worker's threads. Each task has a pool of its own, so that a night of long runs delays no alert."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from celery.concurrency import thread


class TaskPool(thread.TaskPool):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.executors: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(self.limit))

    def on_apply(self, target: Any, args: Any = None, kwargs: Any = None, **options: Any) -> Any:
        self.executor = self.executors[args[0]]  # Celery passes the task's name first, from one thread
        return super().on_apply(target, args, kwargs, **options)

    def on_stop(self) -> None:
        for executor in self.executors.values():  # none starts another task while the others finish
            executor.shutdown(wait=False, cancel_futures=True)
        for executor in self.executors.values():
            executor.shutdown()
        super().on_stop()
