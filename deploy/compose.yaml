# Two nodes behind nginx, at http://127.0.0.1:8080. docs/operations.md has the steps.
name: feedline

x-files: &files
  nofile: { soft: 262144, hard: 262144 }

x-node: &node
  build: { context: .., dockerfile: deploy/Dockerfile }
  environment:
    FEEDLINE_SECRET: ${FEEDLINE_SECRET:?set it to the output of `openssl rand -hex 32`}
    FEEDLINE_DATABASE: postgresql://feedline@postgres/feedline
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it to the output of `openssl rand -hex 16`}
    FEEDLINE_REDIS: redis://redis
    FEEDLINE_PUBLIC_URL: ${FEEDLINE_PUBLIC_URL:-http://127.0.0.1:8080}
    # The nodes publish no port, so only this file's containers reach them, from one of Docker's ranges.
    FEEDLINE_TRUSTED_PROXY: 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16
    FEEDLINE_SECOND_SECRET: ${FEEDLINE_SECOND_SECRET:-}
    FEEDLINE_METRICS_TOKEN: ${FEEDLINE_METRICS_TOKEN:-}
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  # Docker's default of 10 seconds would cut a drain short.
  stop_grace_period: 45s
  ulimits: *files
  restart: unless-stopped

services:
  node1: { <<: *node, hostname: node1 }
  node2: { <<: *node, hostname: node2 }

  nginx:
    image: nginx:stable
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./nginx.conf:/etc/nginx/nginx.conf:ro"]
    depends_on:
      node1: { condition: service_healthy }
      node2: { condition: service_healthy }
    ulimits: *files
    restart: unless-stopped

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: feedline
      POSTGRES_PASSWORD: *password
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that sets up a new volume listens only on its Unix socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "feedline"]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: redis:7
    # It holds nothing that the database cannot give again, so it needs no disk.
    command: ["redis-server", "--save", "", "--maxmemory", "1gb", "--maxmemory-policy", "volatile-lru"]
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
