FROM python:3.11-slim AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
COPY requirements.txt .
RUN python -m venv /opt/reviewhub \
    && /opt/reviewhub/bin/pip install --require-hashes -r requirements.txt
COPY . .
RUN /opt/reviewhub/bin/pip install --no-deps .

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --create-home reviewhub \
    && install -d -o reviewhub -g reviewhub -m 700 /data
COPY --from=build /opt/reviewhub /opt/reviewhub
ENV PATH=/opt/reviewhub/bin:$PATH PYTHONUNBUFFERED=1 REVIEWHUB_DATA=/data
USER 10001:10001
WORKDIR /home/reviewhub
VOLUME /data
EXPOSE 8000
CMD ["reviewhub", "serve", "--host", "0.0.0.0", "--port", "8000"]
