# A broker and any number of runners. docs/docker.md has the steps.
x-taskcell: &taskcell
  image: taskcell
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 80s # longer than --drain-seconds

services:
  broker:
    <<: *taskcell
    command:
      - broker
      - --no-runner
      - --listen=0.0.0.0:7411
      - --config=/etc/taskcell/tenants.toml
      - --tls-cert=/etc/taskcell/cert.pem
      - --tls-key=/etc/taskcell/key.pem
    volumes: ["./secrets/broker:/etc/taskcell:ro"]
    ports: ["7411:7411"]
    networks: [default, runners]

  runner:
    <<: *taskcell
    command: [runner, --broker=broker:7411]
    env_file: secrets/runner.env
    environment:
      TASKCELL_TLS_CA: /etc/taskcell/cert.pem
    volumes: ["./secrets/broker/cert.pem:/etc/taskcell/cert.pem:ro"]
    networks: [runners]
    mem_limit: 6g
    pids_limit: 4096
    depends_on: [broker]

networks:
  runners:
    internal: true # a runner needs to reach nothing but the broker
