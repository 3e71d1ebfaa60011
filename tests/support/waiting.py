"""Wait for another process."""

import time


def wait_for(condition, seconds=90):
    """The condition's value, once it is true."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found
