"""Asks requests, many at a time, and stores each reply before it asks the next."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures import wait as wait_for_futures
from dataclasses import replace

from collection.asking.controls import Controls, as_control, empty_replies
from collection.asking.ledger import Ledger
from collection.asking.pacing import Budget, Pace, backoff
from collection.asking.store import Call, Store
from collection.asking.watching import Watch
from collection.base import costs
from collection.base.requests import CONTROL, EMPTY, RATE_LIMIT, Reply, Request, now
from collection.parsing.outcomes import next_reminder, outcome_of
from collection.respondents.provider import Respondent
from psychometrics.base.errors import EvokedError
from psychometrics.base.progress import say

_SCOUTS = 8
"""No more requests than these are under way until a reply of each kind has been readable."""
_SECONDS_FOR_CALLS_IN_FLIGHT = 15
_SECONDS_BETWEEN_CHECKS = 0.1


class Runner:
    def __init__(
        self, ledger: Ledger, store: Store, respondent: Respondent, progress: Callable[[], object]
    ) -> None:
        self._ledger, self._store, self._respondent = ledger, store, respondent
        self._model, self._progress = ledger.settings.model, progress
        self._pace, self._watch = Pace(self._model), Watch(ledger)
        self._controls = Controls(ledger)
        self._budget = Budget(ledger.settings.budget, ledger.committed)
        self._stopping, self._abandoning = threading.Event(), threading.Event()
        self._all_may_start = asyncio.Event()
        self._calling: set[asyncio.Task[None] | None] = set()
        self._arrived: list[tuple[str, Reply]] = []
        self._leaving: list[Call] = []
        self._failed: dict[str, list[Reply]] = {}
        self._error: Exception | None = None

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
                    say("Waiting for the calls in flight. Press Ctrl-C again to abandon them.")
                    wait_for_futures([asking], _SECONDS_FOR_CALLS_IN_FLIGHT)
                    raise
            finally:
                self._abandoning.set()
        asking.result()
        if self._error:
            raise self._error

    async def _ask_all(self, queue: deque[Request]) -> None:
        if self._watch.has_read_each_kind:
            self._all_may_start.set()
        everyone = workers = {
            asyncio.create_task(self._work(queue, scouts=number < _SCOUTS))
            for number in range(min(self._model.concurrency, len(queue)))
        }
        while workers:
            _, workers = await asyncio.wait(workers, timeout=_SECONDS_BETWEEN_CHECKS)
            if self._abandoning.is_set() or self._stopping.is_set():
                # Calls in flight are paid for, so they may finish.
                for worker in workers if self._abandoning.is_set() else workers - self._calling:
                    worker.cancel()
        await asyncio.gather(*everyone, return_exceptions=True)
        await self._respondent.close()

    async def _work(self, queue: deque[Request], *, scouts: bool) -> None:
        try:
            if not scouts:
                await self._all_may_start.wait()
            while queue and not self._stopping.is_set():
                if await self._settle(request := queue.popleft()):
                    self._progress()
                else:
                    queue.append(request)
        except Exception as error:
            self._error = self._error or error
            self._stopping.set()
        self._all_may_start.set()

    async def _settle(self, request: Request) -> bool:
        """Ask until nothing more is to be had. False if it is worth another turn at the end."""
        is_second_turn = request.id in self._failed
        replies = self._failed.pop(request.id, None) or [*self._ledger.replies.get(request.id, ())]
        faults, answered, server_works = 0, self._watch.answered, False
        while reply := await self._call(request, next_reminder(request, replies), server_works):
            replies.append(reply)
            if not reply.error:
                self._controls.see(request, reply)
                outcome = outcome_of(request, replies, self._ledger.settings.reasks)
                self._watch.see_reply(request, reply, outcome)
                if self._watch.has_read_each_kind:
                    self._all_may_start.set()
                if outcome and outcome.settled:
                    return True
                continue
            # While other calls get through, a 429 only means that it was not this one's turn.
            faults += reply.fault != RATE_LIMIT or answered == self._watch.answered
            answered = self._watch.answered
            if not reply.rejected and faults <= self._model.retries:
                await asyncio.sleep(backoff(reply, faults))
                continue
            if reply.fault == EMPTY and not server_works:
                server_works = await self._answers_a_control(request)
                if server_works:
                    continue
            self._watch.see_failure(request, replies)
            if reply.rejected or is_second_turn or not (self._model.retries and answered):
                return True
            self._failed[request.id] = replies
            return False
        return False

    async def _answers_a_control(self, request: Request) -> bool:
        """Tried only for a prompt that an earlier start got nothing for, too."""
        control = empty_replies(self._ledger, request) and self._controls.like(request)
        reply = await self._call(request, None, control=control) if control else None
        return reply is not None and reply.fault == CONTROL

    async def _call(
        self,
        request: Request,
        reminder: str | None,
        server_works: bool = False,
        control: Request | None = None,
    ) -> Reply | None:
        """One call, stored. None if the run is stopping. A `control` is sent in its place."""
        model, priced, sent = self._model, self._model.prices.are_set, control or request
        most = costs.price(model, costs.most_tokens(model, sent, reminder)) if priced else 0
        expected = sum(costs.expected_tokens(model, request))
        await self._budget.hold(most)
        async with self._pace.turn(expected):
            if self._stopping.is_set():
                return None
            self._calling.add(worker := asyncio.current_task())
            if priced:
                self._leaving.append((request.id, reminder))
                await self._save()
            started, fatal = time.monotonic(), None
            try:
                reply = await self._respondent.answer(sent, reminder)
            except EvokedError as error:
                self._stopping.set()
                reply, fatal = Reply(error=f"stopped: {error}"), error
            seconds = time.monotonic() - started
            reply = as_control(reply) if control else reply
            reply = reply.as_the_models_own() if server_works else reply
            reply = replace(reply, reminder=reminder, seconds=seconds, received=now())
            self._arrived.append((request.id, reply))
            await self._save()
            self._calling.discard(worker)
            if fatal:
                raise fatal
            used = costs.reported_tokens(reply)
            self._pace.learn(reply, sum(used) - expected if used else 0)
        self._budget.release(most, costs.cost_of(model, request, reply) if priced else 0)
        self._watch.see_cost(request, reply)
        return reply

    async def _save(self) -> None:
        """Whatever has gathered meanwhile shares one transaction, as a disk is slow to confirm."""
        try:
            await asyncio.sleep(0)
        finally:
            if self._arrived or self._leaving:
                self._store.add(self._arrived, self._leaving)
                self._arrived, self._leaving = [], []
