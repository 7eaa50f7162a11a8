"""An ordinary Client API script: linear regression, by gradient descent with momentum.

It runs unchanged in a resident process, where it loops, and in one worker for each task.
"""

import os
import zlib

import numpy as np
import nvflare.client as flare
import rehearsal

TARGET = np.array([2.0, -3.0, 0.5])
STEPS, RATE, MOMENTUM = 6, 0.4, 0.2

flare.init()
samples = np.random.default_rng(zlib.crc32(flare.get_site_name().encode())).normal(size=(200, 3))
labels = samples @ TARGET

# What a resident process keeps in memory between rounds, a worker keeps as its owner's state.
state_in, state_out = os.getenv("TASKWORKER_STATE_IN", ""), os.getenv("TASKWORKER_STATE_OUT")
velocity = np.fromfile(state_in) if os.path.exists(state_in) else np.zeros(3)

while flare.is_running():
    model = flare.receive()
    weights = np.array(model.params["weights"])
    for _ in range(STEPS):
        gradient = samples.T @ (samples @ weights - labels) / len(samples)
        velocity = MOMENTUM * velocity - RATE * gradient
        weights = weights + velocity

    # The job's privacy filter removes "private" before it leaves the site.
    flare.send(flare.FLModel(params={"weights": weights, "private": samples[0]}))
    if state_out:
        velocity.tofile(state_out)
    rehearsal.pause_if_asked(model.current_round)
