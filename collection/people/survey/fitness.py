"""Whether a study is fit to be shown to people, and what its researcher is told if not."""

from collections.abc import Iterator, Mapping, Sequence

from collection.base.settings import SurveyOptions
from collection.kinds.questionnaire.languages import _may_be_english
from collection.materials.translated import Translator
from collection.people.survey.words import Words
from psychometrics.answers.situations import Situation
from psychometrics.base.errors import a_few
from psychometrics.scales import Scale, builtin_scales, is_builtin
from psychometrics.scales.sensitivity import is_sensitive
from psychometrics.scales.translations import UNTRANSLATED, language_of

_OUR_SITUATIONS = ("model-written", "emotionbench")


def lacking_support(scale: Scale, options: SurveyOptions) -> str | None:
    if not is_sensitive(scale) or (options.allow_sensitive and options.support):
        return None
    return (
        f"{scale.name} asks about suicide or self-harm. To show it to people, add "
        "survey.allow_sensitive=true and survey.support=FILE, a text that says where to get "
        "help. Nobody watches the answers as they arrive."
    )


def objections(
    scale: Scale, options: SurveyOptions, words: Words, *, is_from_a_run: bool
) -> Iterator[str]:
    """Reasons not to begin a survey."""
    if scale.id == "gasp" and is_builtin(scale):
        yield (
            "People cannot answer GASP as the EmotionBench release words it: each item is a "
            "scenario without the question that is to follow it, so no instruction can say what "
            "to rate. Take the whole items from Cohen et al. (2011), and give them as a scale of "
            "your own (see docs/data.md)."
        )
    original = builtin_scales().get(scale.translates)
    if original and not original.items and not (scale.instruction or options.instruction):
        yield (
            f"{scale.name} has no instruction, so people would not know what to rate. Add "
            "`instruction:` to its file."
        )
    has_other_letters = any(not each.isascii() and each.isalpha() for each in "".join(scale.items))
    may_be_foreign = {language_of(scale), words.base_language} != {"en"} or (
        has_other_letters and not scale.language
    )
    # A run's scale has no file to say it in, so it is enough to treat it as sensitive.
    is_provided_for = is_from_a_run and options.allow_sensitive and options.support
    if may_be_foreign and is_sensitive(scale) is None and not is_provided_for:
        yield (
            f"Does {scale.name} ask about suicide or self-harm? Evoked can tell only in English. "
            "Add `sensitive: true` or `sensitive: false` to the scale's file, and give that file "
            "as scale=."
        )


def other_languages(
    scale: Scale, situations: Sequence[Situation], texts: Mapping[str, str], words: Words
) -> Iterator[str]:
    """The parts that are not in the language of the rest. `texts` are the researcher's own."""
    of_scale, of_pages = language_of(scale), words.base_language
    if of_scale == of_pages == "en":
        return
    parts = []
    if of_scale == "en":
        parts.append(scale.name + " (unless its file only lacks `language:`)" * _may_lack(scale))
    else:
        replaced = {"instruction"} if "survey.instruction" in texts else set()
        parts += [part for part in scale.words.get(UNTRANSLATED, ()) if part not in replaced]
    translator = Translator(scale)
    if names := [
        each.id
        for each in situations
        if not translator.has(each)
        and (each.source in _OUR_SITUATIONS or _may_be_english(each.text))
    ]:
        parts.append(f"{len(names):,} of the situations ({a_few(names)})")
    if of_pages != "en":
        long_enough = (name for name, text in texts.items() if len(text.split()) > 2)
        parts += [name for name in long_enough if _may_be_english(texts[name])]
    if parts:
        yield (
            f"These parts seem not to be translated, and people will see them as they are: "
            f"{', '.join(parts)}. See docs/survey-languages.md."
        )
    if "en" not in (of_scale, of_pages) and of_scale != of_pages:
        yield f"{scale.name} is in {scale.language}, and the pages are in {words.language}."
    if of_scale != "en" and not (scale.instruction or "survey.instruction" in texts):
        yield (
            f"{scale.name} has no instruction. People get a general one in the pages' language, "
            "but a model would get it in English. Add `instruction:` to the scale's file."
        )


def _may_lack(scale: Scale) -> bool:
    return not (scale.language or is_builtin(scale))
