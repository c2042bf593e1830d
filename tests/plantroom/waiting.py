"""Waiting for what another process is certain to do."""

import time

#: Only a hang takes this long, so no result depends on the machine's speed.
PATIENCE_SECONDS = 300


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
