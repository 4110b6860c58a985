# From the repository's root: docker build -f deploy/Dockerfile -t ccdd:0.1.0 .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY ccdd ccdd
COPY index_tools index_tools
RUN python -m venv /opt/ccdd && /opt/ccdd/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim-bookworm
RUN groupadd --gid 10001 ccdd \
    && useradd --uid 10001 --gid 10001 --no-log-init --home-dir /var/lib/ccdd --shell /usr/sbin/nologin ccdd \
    && install -d -o ccdd -g ccdd /var/lib/ccdd
COPY --from=build /opt/ccdd /opt/ccdd
# Compiled kernels need a writable folder, and on the volume they outlast the container.
ENV PATH=/opt/ccdd/bin:$PATH \
    NUMBA_CACHE_DIR=/var/lib/ccdd/kernels \
    XDG_STATE_HOME=/var/lib/ccdd/state
USER 10001:10001
WORKDIR /var/lib/ccdd
VOLUME /var/lib/ccdd
EXPOSE 9480
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 9480); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["ccdd", "serve", "/var/lib/ccdd/index", "--config", "/etc/ccdd/ccdd.toml", "--listen", "0.0.0.0:9480"]
