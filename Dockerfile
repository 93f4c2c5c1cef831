ARG BASE=python:3.12-slim
FROM ${BASE}

COPY requirements/image.txt /tmp/requirements.txt
RUN python -m venv /opt/jobtape \
 && /opt/jobtape/bin/pip install --no-cache-dir --require-hashes --no-deps -r /tmp/requirements.txt \
 && rm /tmp/requirements.txt

COPY . /tmp/source
RUN /opt/jobtape/bin/pip install --no-cache-dir --no-deps /tmp/source && rm -r /tmp/source

# No account and no home: the sidecar runs as the job's user, on a read-only root file system.
ENV PATH=/opt/jobtape/bin:$PATH HOME=/nonexistent PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1
# Column numbers only put carets in a traceback, and every pod would pay for them in memory.
ENV PYTHONNODEBUGRANGES=1
USER 65532:65532
ENTRYPOINT ["jobtape"]
