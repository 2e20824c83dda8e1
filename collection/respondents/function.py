"""Any Python callable: it is given the messages, and returns the reply's text."""

import asyncio
import inspect
import json
import pkgutil
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from collection.base.keys import without_keys
from collection.base.requests import EMPTY, RAISED, TIMEOUT, Reply, Request
from collection.base.settings import ModelSettings
from collection.respondents.bodies import messages_for, storable
from psychometrics.base.errors import InputError


class FunctionRespondent:
    def __init__(self, model: ModelSettings, function: Callable[..., Any] | None) -> None:
        self._model = model
        self._target = function or _located(model._target_ or "")
        self._bound: dict[str, Callable[..., Any]] = {}

    def prepare(self, model: ModelSettings) -> Callable[..., Any]:
        """The callable with these parameters. A class is made once for each set of them."""
        target, parameters = self._target, model.sent_parameters()
        if (key := json.dumps(parameters, sort_keys=True)) in self._bound:
            return self._bound[key]
        try:
            is_class = inspect.isclass(target)
            function = target(**parameters) if is_class else partial(target, **parameters)
            with suppress(ValueError):  # Some built-in callables have no signature.
                inspect.signature(function if is_class else target).bind(
                    [], **({} if is_class else parameters)
                )
        except TypeError as error:
            given = ", ".join(["the messages", *(f"{name}=" for name in parameters)])
            raise InputError(f"{model.name} must take {given} ({error}).") from error
        return self._bound.setdefault(key, function)

    async def answer(self, request: Request, reminder: str | None) -> Reply:
        result: Future[Any] = Future()
        messages = messages_for(self._model, request, reminder)
        function = self.prepare(self._model.for_prompt(request.prompt))
        # A daemon, so that a call that never returns cannot keep the process alive.
        threading.Thread(target=self._call, args=(function, messages, result), daemon=True).start()
        limit = asyncio.timeout(self._model.timeout)
        try:
            async with limit:
                text, error = await asyncio.wrap_future(result)
                text = await text if inspect.isawaitable(text) else text
        except Exception as raised:
            error = raised
        if limit.expired():
            return Reply(error=f"{TIMEOUT}: it was too slow (model.timeout= allows longer)")
        if error:
            return Reply(error=f"{RAISED}: {storable(without_keys(repr(error))[:300])}")
        if text is None:  # As an SDK gives the content of an empty reply.
            return Reply(error=f"{EMPTY}: it returned None, and not the reply's text")
        if not isinstance(text, str):
            raise InputError(
                f"{self._model.name} returned a {type(text).__name__}. Return the reply's text."
            )
        return Reply(text=storable(without_keys(text)) or "")

    async def close(self) -> None:
        pass

    def _call(self, function: Callable[..., Any], messages: list[Any], result: Future[Any]) -> None:
        """An error travels as a value, since asyncio's futures cannot hold a StopIteration."""
        if result.set_running_or_notify_cancel():
            try:
                result.set_result((function(messages), None))
            except BaseException as error:
                result.set_result((None, error))


def _located(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"model._target_={path} cannot be imported ({error}). Give "
            "module.function, for a module in this folder or on the Python path."
        ) from error
