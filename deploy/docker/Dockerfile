# Build from the repository's root:
#   docker build -f deploy/docker/Dockerfile --target cpu -t eegscreen:cpu .     amd64 or arm64
#   docker build -f deploy/docker/Dockerfile --target gpu -t eegscreen:gpu .     amd64, with TensorRT
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS base
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/eegscreen/bin:$PATH
RUN python3 -m venv /opt/eegscreen
# pylsl's wheels hold no liblsl for arm64, and the engine needs 1.17.7 or later. MNE-LSL's wheel has it.
ARG TARGETARCH
RUN if [ "$TARGETARCH" = arm64 ]; then \
        pip install --no-deps --only-binary :all: --target /opt/liblsl mne-lsl==1.14.0 \
        && cp -s /opt/liblsl/mne_lsl/lsl/lib/liblsl.so.* /opt/liblsl/liblsl.so; \
    fi
RUN useradd --uid 10001 --user-group --no-log-init --home-dir /var/lib/eegscreen --shell /usr/sbin/nologin eegscreen \
    && install -d -o eegscreen -g eegscreen -m 700 /var/lib/eegscreen
COPY --chmod=644 deploy/docker/healthcheck.py /opt/eegscreen/
# Where PYLSL_LIB names no file, pylsl takes its own library.
ENV PYLSL_LIB=/opt/liblsl/liblsl.so \
    EEGSCREEN_STATE_DIR=/var/lib/eegscreen \
    EEGSCREEN_LOG_FORMAT=json \
    EEGSCREEN_MANUAL=true
VOLUME /var/lib/eegscreen
ENTRYPOINT ["eegscreen"]
CMD ["run", "--manual"]

# The CUDA and TensorRT libraries come as wheels, and the driver from the host's NVIDIA Container Toolkit.
FROM base AS gpu
RUN --mount=target=/source pip install --constraint /source/constraints.txt "/source[tensorrt]"
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility EEGSCREEN_BACKEND=tensorrt
USER 10001:10001
# The first start builds the TensorRT engines, which are then cached in the volume.
HEALTHCHECK --timeout=10s --start-period=10m CMD ["python", "/opt/eegscreen/healthcheck.py"]

FROM base AS cpu
RUN --mount=target=/source pip install /source
USER 10001:10001
HEALTHCHECK --timeout=10s --start-period=1m CMD ["python", "/opt/eegscreen/healthcheck.py"]
