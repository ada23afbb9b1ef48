FROM python:3.13-slim AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
COPY requirements.txt .
RUN python -m venv --without-pip /opt/reviewhub \
    && pip --python /opt/reviewhub/bin/python install --require-hashes -r requirements.txt
COPY . .
RUN pip --python /opt/reviewhub/bin/python install --no-deps .

FROM python:3.13-slim
# A new volume takes the owner and mode of the folder that it covers.
RUN useradd --uid 10001 --user-group --create-home reviewhub \
    && install -d -o reviewhub -g reviewhub -m 700 /data /removals /backups
COPY --from=build /opt/reviewhub /opt/reviewhub
ENV PATH=/opt/reviewhub/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    REVIEWHUB_DATA=/data \
    REVIEWHUB_REMOVAL_LOG=/removals \
    REVIEWHUB_HOST=0.0.0.0 \
    REVIEWHUB_PORT=8000
USER 10001:10001
WORKDIR /home/reviewhub
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=25s --start-period=60s CMD ["reviewhub", "health", "web"]
CMD ["reviewhub", "serve"]
