# A server, any number of workers, and PostgreSQL. docs/queue.md has the steps.
x-taskcell: &taskcell
  image: taskcell
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 80s # longer than --drain-seconds
  tmpfs: [/tmp]
  environment:
    TASKCELL_DB: postgresql://taskcell@postgres/taskcell
    # Apart from the URL, so that it may hold any character.
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    TASKCELL_PUBLIC_URL: ${TASKCELL_PUBLIC_URL:-http://127.0.0.1:5678}
  networks: [default, database]
  depends_on:
    postgres:
      condition: service_healthy

services:
  server:
    <<: *taskcell
    command: [serve, /workflows, --queue, --host=0.0.0.0]
    volumes:
      - type: bind
        source: ${WORKFLOWS:?give the full path of the folder of workflows}
        target: /workflows
        read_only: true
    ports: ["127.0.0.1:5678:5678"]

  worker:
    <<: *taskcell
    command: [worker]
    mem_limit: 6g
    pids_limit: 4096

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: taskcell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      # Over TCP, as the image's first start has a temporary server on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=taskcell]
      interval: 2s
      retries: 30

networks:
  database:
    internal: true

volumes:
  database:
