"""Reading a questionnaire's answers from a free-text reply, without guessing."""

from collection.parsing.reading import Reading, read_answers

__all__ = ["Reading", "read_answers"]
