# sentiq on one machine. The three passwords come from deploy/.env: see docs/deploy.md.
# The services serve and sync start only if COMPOSE_PROFILES names them.
name: sentiq

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging: {driver: local} # this driver rotates the logs

x-sentiq: &sentiq
  <<: *service
  build: {context: .., dockerfile: deploy/Dockerfile, target: cpu}
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

x-redis-url: &redis-url redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis:6379
x-db-url: &db-url postgresql://sentiq:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres:5432/sentiq

services:
  redis:
    <<: *service
    image: redis:7.2-bookworm
    command: [redis-server, /etc/redis.conf, --requirepass, "${REDIS_PASSWORD:?set it in deploy/.env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in deploy/.env}
    volumes: [./redis.conf:/etc/redis.conf:ro, redis:/data]
    ports: ["127.0.0.1:6379:6379"]
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 5s
      start_period: 1m

  postgres:
    <<: *service
    image: postgres:17-bookworm
    environment:
      POSTGRES_USER: sentiq
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    shm_size: 256mb
    volumes: [postgres:/var/lib/postgresql/data]
    ports: ["127.0.0.1:5432:5432"]
    healthcheck:
      # This uses TCP, because on the first start the Unix socket answers before the database exists.
      test: pg_isready --host 127.0.0.1 --username sentiq
      interval: 5s
      start_period: 1m

  migrate:
    <<: *sentiq
    command: [migrate]
    environment:
      SENTIQ_DB: *db-url
    restart: "no"
    healthcheck: {disable: true}
    depends_on:
      postgres: {condition: service_healthy}

  worker:
    <<: *sentiq
    command: [run]
    environment:
      SENTIQ_REDIS: *redis-url
      SENTIQ_DB: *db-url
      SENTIQ_MODEL: ${SENTIQ_MODEL:-transformer}
      SENTIQ_TOPICS: ${SENTIQ_TOPICS:-false}
      SENTIQ_THREADS: ${SENTIQ_THREADS:-}
    volumes: [cache:/var/cache/sentiq]
    stop_grace_period: 2m
    depends_on:
      redis: {condition: service_healthy}
      migrate: {condition: service_completed_successfully}

  serve:
    <<: *sentiq
    profiles: [serve]
    command: [serve, --host, 0.0.0.0]
    environment:
      SENTIQ_REDIS: *redis-url
      SENTIQ_TOKEN: ${SENTIQ_TOKEN:-} # it refuses to start without one
      SENTIQ_METRICS_PORT: "9747"
    ports: ["127.0.0.1:8750:8750"]
    stop_grace_period: 1m
    depends_on:
      redis: {condition: service_healthy}

  sync:
    <<: *sentiq
    profiles: [sync]
    # The interval is not a variable of the container, so that a sync started there by hand makes only one pass.
    command: [sync, --every, "${SYNC_EVERY:-30}"]
    environment:
      SENTIQ_REDIS: *redis-url
      SENTIQ_DB: *db-url
      SENTIQ_SOURCE: ${SENTIQ_SOURCE:-}
      SENTIQ_TABLE: ${SENTIQ_TABLE:-}
      SENTIQ_DATASET: ${SENTIQ_DATASET:-}
      SENTIQ_TEXT_COLUMN: ${SENTIQ_TEXT_COLUMN:-}
      SENTIQ_ID_COLUMN: ${SENTIQ_ID_COLUMN:-}
      SENTIQ_UPDATED_COLUMN: ${SENTIQ_UPDATED_COLUMN:-}
      SENTIQ_OVERLAP: ${SENTIQ_OVERLAP:-}
      SENTIQ_FULL_EVERY: ${SENTIQ_FULL_EVERY:-}
      SENTIQ_RATE: ${SENTIQ_RATE:-}
      SENTIQ_METRICS_PORT: "9748"
    extra_hosts: ["host.docker.internal:host-gateway"] # for a source on this machine
    depends_on:
      redis: {condition: service_healthy}
      migrate: {condition: service_completed_successfully}

  monitor:
    <<: *sentiq
    command: [monitor]
    environment:
      SENTIQ_REDIS: *redis-url
      SENTIQ_METRICS_PORT: "9749"

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    volumes: [./prometheus:/etc/prometheus:ro, prometheus:/prometheus]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    <<: *service
    image: grafana/grafana:12.2.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/operations.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]

volumes:
  redis:
  postgres:
  prometheus:
  grafana:
  cache: # compiled kernels and downloaded models
