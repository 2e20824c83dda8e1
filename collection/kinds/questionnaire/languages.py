"""Which parts of a study's prompts are not in the language of their scale."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from collection.base.settings import RunSettings
from collection.kinds.arms import Variant
from collection.materials.translated import ARM_TEXTS, Translator
from collection.respondents.table import provider_of
from psychometrics.base.errors import a_few
from psychometrics.scales.translations import UNTRANSLATED, are_comparable, language_of

# None of these is a common word of another European language.
_ENGLISH = re.compile(r"(?i)\b(?:the|you|your|and|with|that|this|they|their|she|his|from|when)\b")
_FEWEST_WORDS_TO_TELL = 3


def mixed_languages(settings: RunSettings, variants: Sequence[Variant]) -> Iterator[str]:
    """A warning for each scale whose prompts, in this run's format, lack a translation."""
    for scale_id in dict.fromkeys(each.scale.id for each in variants):
        own = [each for each in variants if each.scale.id == scale_id]
        parts = [part for each in own for part in _lacking_words(settings, each)]
        lacking = [", ".join(dict.fromkeys(parts)), *_lacking_texts(own, variants)]
        if listed := "; ".join(filter(None, lacking)):
            scale = own[0].scale
            yield (
                f"The prompts of {scale.name} mix languages, as its file has no words in "
                f"{scale.language} for: {listed}. docs/languages.md shows every key."
            )


def unlike_wordings(settings: RunSettings, variants: Sequence[Variant]) -> Iterator[str]:
    """The release words its prompts otherwise than a translation can."""
    if provider_of(settings.model).prompts == "choices":
        return
    released = {each.scale.id: each.scale for each in variants if each.wording.source != "evoked"}
    for scale in released.values():
        if any(each.scale.translates and are_comparable(each.scale, scale) for each in variants):
            yield (
                f"{scale.name} is asked in EmotionBench's wording, and its translation is laid out "
                "as Evoked's own, so the arms differ in more than language. For Evoked's own in "
                f"English, give that arm a file with `translates: {scale.id}` and `language: en`."
            )


def _lacking_words(settings: RunSettings, variant: Variant) -> Iterator[str]:
    scale, arm, form = variant.scale, variant.arm, settings.model.format
    is_embedded = provider_of(settings.model).prompts == "choices"
    inherited = scale.words.get(UNTRANSLATED, ())
    unused = {"instruction"} if arm.instruction else set()
    if is_embedded:
        unused |= {f"anchor {answer}" for answer in range(scale.low + 1, scale.high)}
    yield from (part for part in inherited if part not in unused)
    if language_of(scale) == "en":
        return
    used = ["question"] if is_embedded else ["system", "rating", f"layout.{form}"]
    if not is_embedded and not (scale.instruction or arm.instruction):
        yield "instruction"
    if not is_embedded and form != "probabilities":
        used += [f"reminders.{form}", "reminders.again"][: settings.reasks]
    if variant.situations and not arm.introduction:
        used.append("introduction")
    yield from (part for part in used if part not in scale.words)


def _lacking_texts(own: Sequence[Variant], variants: Sequence[Variant]) -> Iterator[str]:
    languages = defaultdict(set)
    for each in variants:
        for text in [*_arm_texts(each), *(situation.text for situation in each.situations)]:
            languages[text].add(language_of(each.scale))

    def is_foreign(text: str) -> bool:
        """A text may have been written in the scale's language in the first place."""
        return len(languages[text]) > 1 or may_be_english(text)

    situations, texts = {}, {}
    for each in (each for each in own if language_of(each.scale) != "en"):
        translator = Translator(each.scale)
        for situation in each.situations:
            is_ours = situation.source in ("model-written", "emotionbench")
            if not translator.has(situation) and (is_ours or is_foreign(situation.text)):
                situations[situation.id] = f'{situation.id} "{_start(situation.text)}"'
        for text in _arm_texts(each):
            if not translator.covers(text) and is_foreign(text):
                texts[text] = f'"{_start(text)}"'
    if situations:
        yield f"{len(situations):,} of the situations ({a_few(list(situations.values()))})"
    if texts:
        yield f"the arms' texts ({a_few(list(texts.values()))})"


def _arm_texts(variant: Variant) -> list[str]:
    return [text for name in ARM_TEXTS if (text := getattr(variant.arm, name))]


def may_be_english(text: str) -> bool:
    is_too_short_to_tell = text.isascii() and len(text.split()) < _FEWEST_WORDS_TO_TELL
    return is_too_short_to_tell or bool(_ENGLISH.search(text))


def _start(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 40 else f"{text[:37]}..."
