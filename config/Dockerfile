# From the repository's root: docker build -f config/Dockerfile -t remembot .

FROM python:3.11-slim-bookworm AS build
COPY --from=ghcr.io/astral-sh/uv:0.13 /uv /usr/local/bin/uv
ENV UV_PROJECT_ENVIRONMENT=/opt/remembot UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
WORKDIR /source
# The dependencies first, so that a change to the code does not fetch them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --extra onnx --extra postgres --no-install-project
COPY README.md LICENSE ./
COPY memory memory
COPY bot bot
COPY adapters adapters
RUN uv sync --locked --no-dev --extra onnx --extra postgres --no-editable

FROM python:3.11-slim-bookworm
# pg_dump and pg_restore, for the backups of a PostgreSQL database.
RUN apt-get update && apt-get install -y --no-install-recommends postgresql-client && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --no-create-home --home-dir /cache remembot \
    && install -d -o remembot -g remembot -m 0700 /config /data /cache
COPY --from=build /opt/remembot /opt/remembot
# The key is in /config, so a copy of /data gives nothing away. Both need a volume that lasts.
ENV PATH=/opt/remembot/bin:$PATH \
    XDG_CONFIG_HOME=/config \
    XDG_DATA_HOME=/data \
    HF_HOME=/cache \
    SQLITE_TMPDIR=/data \
    REMEMBOT_WEB_HOST=0.0.0.0
USER 10001
WORKDIR /data
VOLUME ["/config", "/data", "/cache"]
EXPOSE 8377
HEALTHCHECK --start-period=60s --timeout=10s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8377); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["remembot"]
