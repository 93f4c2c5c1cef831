ARG BASE=python:3.11-slim
FROM ${BASE}

# PyTorch is large, so record.py mounts it as this environment's site-packages.
RUN python -m venv --without-pip /opt/venv \
 && printf '%s\n' '#!/opt/venv/bin/python' 'import sys' 'from torch.distributed.run import main' \
    "if __name__ == '__main__':" '    sys.exit(main())' >/opt/venv/bin/torchrun \
 && chmod +x /opt/venv/bin/torchrun
ENV PATH=/opt/venv/bin:$PATH
WORKDIR /app
COPY train.py .
