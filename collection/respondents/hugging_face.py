"""`model=transformers`: a Hugging Face chat model in this process, with or without an adapter."""

import asyncio
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from collection.base.requests import Reply, Request
from collection.base.seeding import uniform
from collection.base.settings import ModelSettings
from collection.respondents.bodies import messages_for, storable
from collection.respondents.checkpoints import ADAPTER_WEIGHTS, Checkpoint, Source, base_of, loading
from collection.respondents.forced_json import Tokens, force_json, shared_length
from psychometrics.base.files import file_hash
from psychometrics.base.progress import say

_MOST_TOKENS = 512


class TransformersRespondent:
    def __init__(self, model: ModelSettings) -> None:
        self._model = model
        self._bases: dict[Source, Checkpoint] = {}
        self._adapters: dict[str, str] = {}
        """The digest of each loaded adapter's weights, by its folder."""
        self._one_at_a_time = threading.Lock()
        self._base(model.name or "")

    async def answer(self, request: Request, reminder: str | None) -> Reply:
        return await asyncio.to_thread(self._answer, request, reminder)

    async def close(self) -> None:
        pass

    def _answer(self, request: Request, reminder: str | None) -> Reply:
        model = self._model.for_prompt(request.prompt)
        name, messages = model.name or "", messages_for(model, request, reminder)
        with self._one_at_a_time, self._speaking_as(name) as (checkpoint, version):
            import torch

            prompt = checkpoint.rendered(messages)
            # The messages bring in the run's seed, through the order of their items.
            torch.manual_seed(int(uniform(request.id, json.dumps(messages)) * 2**53))
            with torch.inference_mode():
                if schema := request.prompt.get("schema"):
                    text, written, finish_reason = self._fill_in(model, checkpoint, prompt, schema)
                else:
                    text, written, finish_reason = self._write(model, checkpoint, prompt)
            return Reply(
                text=storable(text) or "",
                finish_reason=finish_reason,
                model="@".join(filter(None, (name, version))),
                prompt_tokens=len(checkpoint.encode(prompt)),
                completion_tokens=written,
            ).as_the_models_own()

    def _base(self, name: str) -> Checkpoint:
        """A model and its adapters share one copy of its weights."""
        source = base_of(name) or Source(name)
        if source not in self._bases:
            loaded = next((each for each in self._bases.values() if each.source == source), None)
            if loaded is None:
                loaded = Checkpoint(source, self._model.compute_type)
                say(f"Loaded {source.name} on {loaded.device}, as {loaded.compute_type}.")
            self._bases[source] = loaded
        return self._bases[source]

    @contextmanager
    def _speaking_as(self, name: str) -> Iterator[tuple[Checkpoint, str | None]]:
        """The checkpoint with only that adapter on, if `name` is one, and the weights' version."""
        checkpoint = self._base(name)
        from peft import PeftModel

        network, folder = checkpoint.network, Path(name).expanduser()
        is_adapted = isinstance(network, PeftModel)
        if not base_of(name):
            with network.disable_adapter() if is_adapted else nullcontext():
                yield checkpoint, checkpoint.source.revision
            return
        key = name.encode().hex()  # It becomes a torch module's name, which cannot hold a dot.
        if name not in self._adapters:
            with loading(name):
                digest = file_hash(folder / ADAPTER_WEIGHTS)[:12]
                if is_adapted:
                    network.load_adapter(str(folder), key)
                else:
                    checkpoint.network = PeftModel.from_pretrained(network, str(folder), key)
            self._adapters[name] = digest
        checkpoint.network.set_adapter(key)
        checkpoint.network.eval()
        yield checkpoint, self._adapters[name]

    def _write(
        self, model: ModelSettings, checkpoint: Checkpoint, prompt: str
    ) -> tuple[str, int, str]:
        import torch
        from transformers import GenerationConfig

        network, tokens = checkpoint.network, checkpoint.encode(prompt)
        temperature, top_p = _sampling(model)
        limit = model.max_tokens or model.max_completion_tokens or _MOST_TOKENS
        named = network.generation_config.eos_token_id
        ends = [*(named if isinstance(named, list) else [named]), checkpoint.tokenizer.eos_token_id]
        ends = [end for end in ends if end is not None]
        # The checkpoint's own preferences would shape a study that records none of them.
        base = network.get_base_model() if hasattr(network, "get_base_model") else network
        base.generation_config = network.generation_config = GenerationConfig(eos_token_id=named)
        drawing = {"temperature": temperature, "top_p": top_p, "top_k": 0}
        config = GenerationConfig(
            max_new_tokens=min(limit, (checkpoint.most_tokens or 2**31) - len(tokens)),
            do_sample=temperature > 0,
            **(drawing if temperature else {}),
            **{"eos_token_id": ends, "pad_token_id": ends[0]},
        )
        given = checkpoint.tensor([tokens])
        written = network.generate(
            input_ids=given, attention_mask=torch.ones_like(given), generation_config=config
        )[0, len(tokens) :].tolist()
        text = checkpoint.tokenizer.decode(written, skip_special_tokens=True)
        return text, len(written), "stop" if written[-1] in ends else "length"

    def _fill_in(
        self, model: ModelSettings, checkpoint: Checkpoint, prompt: str, schema: dict[str, Any]
    ) -> tuple[str, int, str]:
        import torch
        from transformers import TopPLogitsWarper

        temperature, top_p = _sampling(model)
        seen: Tokens = []
        memory = None

        def choose(tokens: Tokens, allowed: Tokens) -> int:
            nonlocal seen, memory
            if not shared_length(seen, tokens) == len(seen) < len(tokens):
                seen, memory = [], None
            step = checkpoint.network(
                input_ids=checkpoint.tensor([tokens[len(seen) :]]),
                cache=memory,
                use_cache=True,
                logits_to_keep=1,
            )
            seen, memory = tokens, step.cache
            logits = step.logits[:, -1, allowed].cpu().double()
            if not temperature:
                return allowed[logits.argmax()]
            logits = TopPLogitsWarper(top_p)(None, logits / temperature)
            return allowed[torch.multinomial(logits.softmax(dim=-1), 1)]

        text = force_json(schema, lambda reply: checkpoint.encode(prompt + reply), choose)
        return text, len(checkpoint.encode(prompt + text)) - len(checkpoint.encode(prompt)), "stop"


def _sampling(model: ModelSettings) -> tuple[float, float]:
    """The temperature and top_p."""
    temperature = 1.0 if model.temperature is None else float(model.temperature)
    return temperature, 1.0 if model.top_p is None else min(float(model.top_p), 1.0)
