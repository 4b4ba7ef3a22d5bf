# Untested: this file has never been run. docs/deployment.md says how to use it.
name: evalsite

x-evalsite: &evalsite
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  environment:
    EVALSITE_DATABASE_URL: postgresql://evalsite:${POSTGRES_PASSWORD:?set it in .env}@postgres/evalsite
    EVALSITE_BROKER_URL: redis://redis/0
    EVALSITE_URL: ${EVALSITE_URL:-}
    EVALSITE_GRADER: ${EVALSITE_GRADER:-}
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  server:
    <<: *evalsite
    command: [serve, --host, 0.0.0.0, --no-worker, --no-link]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/health/")
      interval: 15s

  worker:
    <<: *evalsite
    command: [worker]
    deploy:
      replicas: 2
    # Only workers call models, so only they are given the providers' keys.
    env_file:
      - path: keys.env
        required: false

  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: evalsite
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, evalsite]
      interval: 3s
      retries: 20

  redis:
    image: redis:7
    restart: unless-stopped
    # A lost message loses no work, so nothing is saved.
    command: [redis-server, --save, ""]

volumes:
  postgres:
