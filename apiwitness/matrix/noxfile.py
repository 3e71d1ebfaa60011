"""The noxfile of `apiwitness run`. It has one session: that of the job whose turn it is."""

from apiwitness.matrix.nox_process import Turn

Turn.register()
