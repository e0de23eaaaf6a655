# From the repository's root:
#   docker build -f deploy/images/Dockerfile -t sentuit .
#   docker build -f deploy/images/Dockerfile -t sentuit-cuda --build-arg DEVICE=cuda .
ARG DEVICE=cpu

FROM python:3.12-slim AS build
ARG DEVICE
COPY . /source
RUN /source/deploy/images/install "$DEVICE" /source /opt/sentuit

FROM python:3.12-slim
ARG DEVICE
COPY --from=build /opt/sentuit /opt/sentuit
# CUDA's libraries come as wheels; the container runtime brings the driver.
ENV PATH=/opt/sentuit/bin:$PATH \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    SENTUIT_DEVICE=$DEVICE \
    SENTUIT_METRICS_PORT=9464
USER 10001:10001
# The worker answers on its metrics port. For the dashboard, set PORT.
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import os, http.client as h; c = h.HTTPConnection('127.0.0.1', int(os.getenv('PORT') or os.environ['SENTUIT_METRICS_PORT'])); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["sentuit"]
CMD ["run"]
