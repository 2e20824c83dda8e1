"""A participant's states and moves. The pages make no move that this table lacks."""

from collections.abc import Mapping
from enum import StrEnum, auto


class State(StrEnum):
    NEW = auto()
    """Has no record, and is asked for consent."""
    DECLINED = auto()
    ANSWERING = auto()
    UNSURE = auto()
    """The record is unfinished, and someone else may be at the browser."""
    DEBRIEFED = auto()
    """Has just finished, and sees their personal code."""
    FINISHED = auto()
    """Finished earlier. It may be someone else, so they see only the completion code."""
    WITHDRAWN = auto()
    GONE = auto()
    """The browser does not know whose page this is."""


class Move(StrEnum):
    AGREE = auto()
    DECLINE = auto()
    HAND_IN = auto()
    HAND_IN_LAST = auto()
    PAUSE = auto()
    """Anything after which someone else may be there: idle minutes, or an address opened anew."""
    SAY_ME = auto()
    SAY_NOT_ME = auto()
    LEAVE = auto()
    WITHDRAW = auto()
    GIVE_CODE = auto()
    WITHDRAW_BY_CODE = auto()


MOVES: Mapping[State, Mapping[Move, State]] = {
    State.NEW: {Move.AGREE: State.ANSWERING, Move.DECLINE: State.DECLINED},
    State.DECLINED: {},
    State.ANSWERING: {
        Move.HAND_IN: State.ANSWERING,
        Move.HAND_IN_LAST: State.DEBRIEFED,
        Move.PAUSE: State.UNSURE,
        Move.SAY_NOT_ME: State.GONE,
        Move.LEAVE: State.GONE,
        Move.WITHDRAW: State.WITHDRAWN,
    },
    State.UNSURE: {
        Move.SAY_ME: State.ANSWERING,
        Move.SAY_NOT_ME: State.GONE,
        Move.LEAVE: State.GONE,
        Move.GIVE_CODE: State.ANSWERING,
        Move.WITHDRAW_BY_CODE: State.WITHDRAWN,
    },
    State.DEBRIEFED: {
        Move.PAUSE: State.FINISHED,
        Move.SAY_NOT_ME: State.GONE,
        Move.LEAVE: State.GONE,
    },
    State.FINISHED: {
        Move.SAY_NOT_ME: State.GONE,
        Move.LEAVE: State.GONE,
        Move.WITHDRAW_BY_CODE: State.WITHDRAWN,
    },
    State.WITHDRAWN: {
        Move.SAY_NOT_ME: State.GONE,
        Move.LEAVE: State.GONE,
        Move.WITHDRAW_BY_CODE: State.WITHDRAWN,
    },
    State.GONE: {},
}
