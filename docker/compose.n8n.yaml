# n8n, with taskcell as its only task runner. docs/n8n-runner.md has the steps.
x-shared: &shared
  N8N_RUNNERS_AUTH_TOKEN: ${N8N_RUNNERS_AUTH_TOKEN:?set it to a long random secret}
  GENERIC_TIMEZONE: ${GENERIC_TIMEZONE:-UTC}

services:
  n8n:
    image: n8nio/n8n:2.41.1
    restart: unless-stopped
    environment:
      <<: *shared
      N8N_RUNNERS_MODE: external
      N8N_RUNNERS_BROKER_LISTEN_ADDRESS: 0.0.0.0
    ports: ["127.0.0.1:5678:5678"]
    volumes: ["n8n:/home/node/.n8n"]
    networks: [default, runners]

  runner:
    image: taskcell
    command: [n8n-runner]
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 40s # longer than N8N_RUNNERS_GRACEFUL_SHUTDOWN_TIMEOUT
    environment:
      <<: *shared
      N8N_RUNNERS_TASK_BROKER_URI: http://n8n:5679
      N8N_RUNNERS_HEALTH_CHECK_SERVER_ENABLED: "true"
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5681')"]
    networks: [runners]
    mem_limit: 8g
    pids_limit: 4096

networks:
  runners:
    internal: true # n8n makes the scripts' HTTP requests, so the runner needs to reach only n8n

volumes:
  n8n:
