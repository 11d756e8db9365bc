# export NEUSE_TOKEN=$(openssl rand -hex 32)
# docker compose -f deploy/compose.yaml up --build --wait
#
# A service's other settings and keys go in SERVICE.env beside this file.
name: neuse

x-service: &service
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 40s
  logging: {driver: local}
  environment: &environment
    NEUSE_TOKEN: ${NEUSE_TOKEN:?set NEUSE_TOKEN to a long random string}

services:
  scorer:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile, target: scorer}
    env_file: [{path: scorer.env, required: false}]
    volumes: ["scorer:/data", "models:/models"]

  checker:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile, target: checker}
    env_file: [{path: checker.env, required: false}]

  generator:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile, target: generator}
    env_file: [{path: generator.env, required: false}]
    volumes: ["generator:/data", "models:/models"]

  orchestrator:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile, target: orchestrator}
    env_file: [{path: orchestrator.env, required: false}]
    environment:
      <<: *environment
      NEUSE_SCORER_ADDRESS: dns:///scorer:7451
      NEUSE_CHECKER_ADDRESS: dns:///checker:7452
      NEUSE_GENERATOR_ADDRESS: dns:///generator:7453
    volumes: ["orchestrator:/data"]
    ports: ["127.0.0.1:7450:7450"]
    depends_on: [scorer, checker, generator]

volumes:
  scorer:
  generator:
  orchestrator:
  models:
