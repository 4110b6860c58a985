# ccdd's image with Ray. From the repository's root, after building deploy/Dockerfile:
#   docker build -f deploy/kuberay/Dockerfile -t ccdd-cluster:0.1.0 .
FROM ccdd:0.1.0
USER root
# KubeRay may start Ray from a login shell, which forgets PATH.
# A head that finds ray_bootstrap_config.yaml does not ask the clouds' metadata services where it runs.
RUN --mount=source=constraints.txt,target=/tmp/constraints.txt \
    pip install --no-cache-dir --constraint /tmp/constraints.txt ray \
    && ln -s /opt/ccdd/bin/ray /usr/local/bin/ray \
    && install -d -o ccdd -g ccdd /home/ccdd \
    && echo '{}' > /home/ccdd/ray_bootstrap_config.yaml
# With reports off, a head still sends one to say so, unless it has nowhere to send it.
ENV HOME=/home/ccdd \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=nowhere \
    RAY_AUTH_MODE=token
USER 10001:10001
HEALTHCHECK NONE
