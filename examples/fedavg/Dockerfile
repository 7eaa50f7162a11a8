# A worker image for a real cluster. It needs FLARE and what the script imports, and nothing of
# TaskWorker: the script and the worker's entry point arrive with each task.
FROM python:3.11-slim
RUN pip install --no-cache-dir nvflare==2.9.0
ENV HOME=/tmp
USER 65532
