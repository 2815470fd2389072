"""Every state that an admitted task can be in, and every way between them."""

from enum import IntEnum, auto


class State(IntEnum):
    QUEUED = auto()
    HELD = auto()  # queued, but passed over while its caller does not read
    RUNNING = auto()
    WAITING = auto()  # for a host reply; it keeps its memory and gives up its slot
    DONE = auto()


class Event(IntEnum):
    HOLD = auto()
    RELEASE = auto()
    START = auto()
    WAIT = auto()
    RESUME = auto()
    RERUN = auto()
    END = auto()


TRANSITIONS = {
    (State.QUEUED, Event.HOLD): State.HELD,
    (State.QUEUED, Event.START): State.RUNNING,
    (State.QUEUED, Event.END): State.DONE,
    (State.HELD, Event.RELEASE): State.QUEUED,
    (State.HELD, Event.END): State.DONE,
    (State.RUNNING, Event.WAIT): State.WAITING,
    (State.RUNNING, Event.RERUN): State.QUEUED,
    (State.RUNNING, Event.END): State.DONE,
    (State.WAITING, Event.RESUME): State.RUNNING,
    (State.WAITING, Event.END): State.DONE,
}
