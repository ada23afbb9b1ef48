# Copy .env.example to .env and fill it in. Then, in this folder:
#   docker compose up --build --detach --wait
#   docker compose exec web reviewhub login-link
name: reviewhub

x-logging: &logging
  driver: local # rotates

x-app: &app
  build:
    context: ..
    dockerfile: docker/Dockerfile
  # Every variable in .env reaches ReviewHub, including the optional ones.
  env_file: .env
  environment:
    REVIEWHUB_URL: ${REVIEWHUB_URL:?Set REVIEWHUB_URL to the public https address}
    DATABASE_URL: postgres://reviewhub@postgres:5432/reviewhub
    # Outside the URL, the password needs no escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to a long random value}
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD to random letters and digits}@redis:6379/0
    REVIEWHUB_TRUSTED_PROXIES: &caddy-address ${NETWORK_PREFIX:-10.231.77}.2
  volumes:
    - data:/data
    - removals:/removals
    - backups:/backups
  networks: [default, storage]
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: *logging
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  migrate:
    <<: *app
    command: [reviewhub, migrate]
    healthcheck:
      disable: true
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  # Its command and health check are the image's.
  web:
    <<: *app
    deploy:
      replicas: ${WEB_REPLICAS:-2}

  # Each worker also runs a scheduler.
  worker:
    <<: *app
    command: [reviewhub, worker]
    deploy:
      replicas: ${WORKER_REPLICAS:-2}
    healthcheck:
      test: [CMD, reviewhub, health, worker]
      interval: 30s
      timeout: 25s
      start_period: 60s

  postgres:
    image: postgres:17-alpine
    command:
      - postgres
      # Each thread of a web or worker process has a connection.
      - --max_connections=300
      # By default an error is logged with its statement and row, which outlive an erasure.
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
    environment:
      POSTGRES_USER: reviewhub
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to a long random value}
    volumes:
      - postgres:/var/lib/postgresql/data
    shm_size: 256mb
    networks: [storage]
    healthcheck:
      # Over TCP: during first start a temporary server answers on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, reviewhub]
      interval: 5s
      start_period: 30s
    logging: *logging
    restart: unless-stopped

  redis:
    image: redis:7-alpine
    # Nothing to persist: the sweep queues again, from the database, whatever the broker lost.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    networks: [storage]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
    logging: *logging
    restart: unless-stopped

  caddy:
    image: caddy:2-alpine
    environment:
      REVIEWHUB_URL: ${REVIEWHUB_URL:?Set REVIEWHUB_URL to the public https address}
    ports: ["80:80", "443:443", "443:443/udp"]
    networks:
      default:
        ipv4_address: *caddy-address
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://localhost:2020/"]
      interval: 10s
    depends_on:
      web:
        condition: service_healthy
    logging: *logging
    restart: unless-stopped

networks:
  # Fixed, so that Caddy has an address that the web processes know and no other container gets.
  default:
    ipam:
      config:
        - subnet: ${NETWORK_PREFIX:-10.231.77}.0/24
          ip_range: ${NETWORK_PREFIX:-10.231.77}.128/25
          gateway: ${NETWORK_PREFIX:-10.231.77}.1
  storage:
    internal: true

volumes:
  backups:
  caddy:
  data:
  postgres:
  # The log of withdrawals and erasures. It must outlive a restore of the others.
  removals:
