"""Lets a test that is marked `alone` run while the other workers of its run wait."""

import fcntl
import os


class Turns:
    """Each test holds `room`. Whoever waits for it holds `door`, so that nobody can push in."""

    def __init__(self, directory):
        self.door = os.open(directory / "door", os.O_RDONLY | os.O_CREAT, 0o600)
        self.room = os.open(directory / "room", os.O_RDONLY | os.O_CREAT, 0o600)
        self.is_alone = False

    def enter(self, alone):
        if not self.is_alone:
            fcntl.flock(self.door, fcntl.LOCK_EX)
            fcntl.flock(self.room, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
            fcntl.flock(self.door, fcntl.LOCK_UN)
        self.is_alone = alone

    def leave(self, next_is_alone):
        if not (self.is_alone and next_is_alone):
            fcntl.flock(self.room, fcntl.LOCK_UN)
            self.is_alone = False
