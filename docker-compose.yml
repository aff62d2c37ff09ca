# PostgreSQL behind pgmoat. Only pgmoat is published, and only on loopback.
#
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 16)" > .env
#   docker compose up --build
#   psql -h 127.0.0.1 -p 6543 -U postgres
services:
  db:
    image: postgres:18
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put POSTGRES_PASSWORD=... in .env}
    volumes:
      - data:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 2s
      retries: 30

  pgmoat:
    build: .
    image: pgmoat
    pull_policy: build
    environment:
      PGMOAT_UPSTREAM: db:5432
      PGMOAT_STATE: /var/lib/pgmoat
      # Both legs stay on this machine. The server still asks for the password.
      PGMOAT_ALLOW_PLAINTEXT: "true"
    ports:
      - 127.0.0.1:6543:6543
    volumes:
      - state:/var/lib/pgmoat
    depends_on:
      db: {condition: service_healthy}
    # The health check is the image's own.
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    stop_grace_period: 30s

volumes:
  data:
  state:
