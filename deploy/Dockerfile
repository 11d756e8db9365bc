# syntax=docker/dockerfile:1
# From the repository's root:  docker build -f deploy/Dockerfile --target scorer -t neuse-scorer:0.2.0 .

FROM python:3.11-slim-bookworm AS base
RUN useradd --uid 10001 --user-group --home-dir /data neuse && install -d -o neuse -g neuse /data /models
# For captions: Pillow needs the first to lay out Arabic, Hebrew and Indic scripts, and the second has Chinese,
# Japanese and Korean.
RUN apt-get update && apt-get install --yes --no-install-recommends libfribidi0 fonts-noto-cjk \
    && rm -r /var/lib/apt/lists
ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore
ENV NEUSE_HOME=/data/neuse HF_HOME=/models NEUSE_PROBE_ADDRESS=0.0.0.0:7460
HEALTHCHECK --interval=15s --timeout=10s --start-period=30m CMD ["python", "-m", "neuse_common.healthcheck"]
ENTRYPOINT ["neuse"]

# PyPI's torch brings gigabytes of CUDA libraries, which only the GPU images can use.
FROM base AS torch-cpu
RUN --mount=source=constraints.txt,target=/src/constraints.txt \
    pip install -c /src/constraints.txt --index-url https://download.pytorch.org/whl/cpu torch

FROM base AS torch-gpu
RUN --mount=source=constraints.txt,target=/src/constraints.txt \
    pip install -c /src/constraints.txt torch

FROM torch-cpu AS scorer
RUN --mount=target=/src pip install -c /src/constraints.txt "/src[scorer]"
USER 10001
ENV NEUSE_LISTEN=0.0.0.0:7451
EXPOSE 7451
CMD ["serve", "scorer"]

FROM torch-gpu AS scorer-gpu
RUN --mount=target=/src pip install -c /src/constraints.txt "/src[scorer]"
USER 10001
ENV NEUSE_LISTEN=0.0.0.0:7451
EXPOSE 7451
CMD ["serve", "scorer"]

# This image holds STORM, which is under the GPL, version 3.
FROM base AS checker
RUN --mount=target=/src pip install -c /src/constraints.txt "/src[checker]"
USER 10001
ENV NEUSE_LISTEN=0.0.0.0:7452
EXPOSE 7452
CMD ["serve", "checker"]

FROM base AS generator
RUN --mount=target=/src pip install -c /src/constraints.txt "/src[generator,runway,google]"
USER 10001
ENV NEUSE_LISTEN=0.0.0.0:7453
EXPOSE 7453
CMD ["serve", "generator"]

FROM torch-gpu AS generator-gpu
RUN --mount=target=/src pip install -c /src/constraints.txt "/src[generator,runway,google,diffusers]"
USER 10001
ENV NEUSE_LISTEN=0.0.0.0:7453
EXPOSE 7453
CMD ["serve", "generator"]

FROM base AS orchestrator
RUN --mount=target=/src pip install -c /src/constraints.txt "/src[orchestrator]"
USER 10001
ENV NEUSE_LISTEN=0.0.0.0:7450
EXPOSE 7450
CMD ["serve", "orchestrator"]
