"""Runs in the worker's pod: gives one task to a Client API script, and stages what it sends.

This package travels in each task's input, as `taskworker_worker`. So it may import FLARE but not
`taskworker`, a worker's image needs only FLARE, and the two sides cannot differ in version.
"""
