"""Asks pending requests, a bounded number at a time, and stores each reply as it arrives."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures import wait as wait_for_futures
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from tqdm import tqdm

from collection.outcomes import next_reminder, outcome_of
from collection.requests import Reply, Request
from collection.respondents import Respondent
from collection.store import Store
from psychometrics.errors import EvokedError
from psychometrics.progress import say

_FAILURES_THAT_STOP_A_RUN = 5
_SECONDS_FOR_CALLS_IN_FLIGHT = 15
_SECONDS_BETWEEN_CHECKS = 0.1


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass
class Runner:
    respondent: Respondent
    store: Store
    earlier: Mapping[str, Sequence[Reply]]
    concurrency: int
    reasks: int
    bar: tqdm
    _stopping: threading.Event = field(default_factory=threading.Event)
    _abandoning: threading.Event = field(default_factory=threading.Event)
    _error: Exception | None = None
    _failures_in_a_row: int = 0

    def ask(self, requests: Sequence[Request]) -> None:
        """Return when each has been tried; raise whatever stopped the run before that."""
        # A thread of its own works inside a running event loop, as in Jupyter, and keeps Ctrl-C
        # from landing between a reply's arrival and its storing.
        with ThreadPoolExecutor(1) as pool:
            try:
                asking = pool.submit(asyncio.run, self._ask_all(deque(requests)))
                try:
                    while not asking.done():  # Windows delivers no Ctrl-C to an endless wait.
                        wait_for_futures([asking], _SECONDS_BETWEEN_CHECKS)
                except KeyboardInterrupt:
                    self._stopping.set()
                    say("Waiting for the calls in flight. Ctrl-C again gives them up.")
                    wait_for_futures([asking], _SECONDS_FOR_CALLS_IN_FLIGHT)
                    raise
            finally:
                self._abandoning.set()
        asking.result()
        if self._error:
            raise self._error

    async def _ask_all(self, queue: deque[Request]) -> None:
        workers = {
            asyncio.create_task(self._work(queue)) for _ in range(min(self.concurrency, len(queue)))
        }
        while workers and not self._abandoning.is_set():
            _, workers = await asyncio.wait(workers, timeout=_SECONDS_BETWEEN_CHECKS)
        for worker in workers:
            worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
        await self.respondent.close()

    async def _work(self, queue: deque[Request]) -> None:
        try:
            while queue and not self._stopping.is_set():
                await self._settle(queue.popleft())
                await asyncio.sleep(0)  # A respondent that never waits must not hold the loop.
        except Exception as error:
            # The other workers finish their calls, which are paid for.
            self._error = self._error or error
            self._stopping.set()

    async def _settle(self, request: Request) -> None:
        replies = list(self.earlier.get(request.id, ()))
        while not self._stopping.is_set():
            reminder, started = next_reminder(request, replies), time.monotonic()
            reply = await self.respondent.answer(request, reminder)
            seconds = time.monotonic() - started
            reply = replace(reply, reminder=reminder, seconds=seconds, received=now())
            self.store.add_reply(request.id, reply)
            replies.append(reply)
            # A resumed run asks its rejected prompts in a row, which says nothing of the server.
            if not (reply.rejected and any(each.rejected for each in replies[:-1])):
                self._stop_if_nothing_gets_through(reply)
            outcome = outcome_of(request, replies, self.reasks)
            if reply.error or (outcome and outcome.settled):
                self.bar.update()
                return

    def _stop_if_nothing_gets_through(self, reply: Reply) -> None:
        self._failures_in_a_row = self._failures_in_a_row + 1 if reply.error else 0
        if self._failures_in_a_row >= max(_FAILURES_THAT_STOP_A_RUN, self.concurrency):
            raise EvokedError(
                f"Stopped after {self._failures_in_a_row} failed calls in a row: {reply.error}. "
                "Check the server; the same command resumes."
            )
