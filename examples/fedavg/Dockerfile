# A worker image for a real cluster. It needs FLARE and what the script imports, and nothing of
# TaskWorker: the script and the worker's entry point arrive with each task.
FROM python:3.12-slim
# pip also compiles them, which a worker would otherwise do again in every round.
RUN pip install --no-cache-dir nvflare==2.9.0 torch==2.13.0
# PyTorch asks for the user's name.
ENV HOME=/tmp USER=worker
USER 65532
