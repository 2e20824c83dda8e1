"""Ask language models EmotionBench's questionnaires, and keep every reply."""

from collection.planning import Plan
from collection.release import fetch
from collection.running import IncompleteRunError, plan, run

__all__ = ["IncompleteRunError", "Plan", "fetch", "plan", "run"]
