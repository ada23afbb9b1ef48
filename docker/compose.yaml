# Copy .env.example to .env and fill it in. Then, in this folder:
#   docker compose up --build --detach
#   docker compose logs web      (the first sign-in link)
name: reviewhub

x-app: &app
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    REVIEWHUB_URL: ${REVIEWHUB_URL:?Set REVIEWHUB_URL to the public https address}
    DATABASE_URL: postgres://reviewhub@postgres:5432/reviewhub
    # Outside the URL, the password needs no escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to a long random value}
    REDIS_URL: redis://redis:6379/0
    ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
  volumes:
    - data:/data
  networks: [default, storage]
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  migrate:
    <<: *app
    command: reviewhub migrate
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *app
    command: reviewhub serve --host 0.0.0.0 --port 8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://localhost:8000/healthz", timeout=4)
      interval: 10s
      timeout: 5s
      start_period: 30s

  worker:
    <<: *app
    command: celery -A reviewhub.tasks worker --pool threads --concurrency 8
    stop_grace_period: 1m

  beat:
    <<: *app
    command: celery -A reviewhub.tasks beat

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: reviewhub
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to a long random value}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [storage]
    healthcheck:
      # Over TCP: during first start a temporary server answers on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, reviewhub]
      interval: 5s
      start_period: 30s
    restart: unless-stopped

  redis:
    image: redis:7-alpine
    # Nothing to persist: the sweep queues again, from the database, whatever the broker lost.
    command: [redis-server, --save, ""]
    networks: [storage]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
    restart: unless-stopped

  caddy:
    image: caddy:2-alpine
    environment:
      REVIEWHUB_URL: ${REVIEWHUB_URL:?Set REVIEWHUB_URL to the public https address}
    ports: ["80:80", "443:443", "443:443/udp"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data
    depends_on:
      web:
        condition: service_healthy
    restart: unless-stopped

networks:
  storage:
    internal: true

volumes:
  caddy:
  data:
  postgres:
