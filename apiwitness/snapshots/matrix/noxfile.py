"""The noxfile of `apiwitness run`. It has one session: that of the order in nox's arguments."""

from apiwitness.snapshots.matrix.sessions import register_ordered_session

register_ordered_session()
