# The compatibility suite. `make test-clients` runs each entry through the
# firewall, and `make corpus` records it.
#
#   name  also names its role (a superuser) and its database, which starts empty
#   shop  loads shop.sql into that database first
#   run   its command, run in this folder; it exits non-zero on a wrong answer
#
# A command finds the server in libpq's PG* variables or in DATABASE_URL.
# DIRECT_URL goes around the firewall, and SCRATCH is an empty folder.

# PostgreSQL's own tools
- {name: psql, shop: true, run: [psql, -X, -v, ON_ERROR_STOP=1, -f, tools/psql.sql]}
- {name: pgbench, run: [tools/pgbench.sh]}
- {name: pgdump, shop: true, run: [tools/pg_dump.sh]}
- {name: pgrestore, shop: true, run: [tools/pg_restore.sh]}
- {name: maintenance, shop: true, run: [tools/maintenance.sh]}

# Go
- {name: pgx, shop: true, run: [build/go-clients, pgx]}
- {name: lib_pq, shop: true, run: [build/go-clients, lib_pq]}
- {name: gorm, run: [build/go-clients, gorm]}
- {name: bun, shop: true, run: [build/go-clients, bun]}
- {name: goose, run: [build/go-clients, goose]}

# Python, with Debian's packages
- {name: psycopg2, shop: true, run: [/usr/bin/python3, -B, python/with_psycopg2.py]}
- {name: psycopg3, shop: true, run: [/usr/bin/python3, -B, python/with_psycopg3.py]}
- {name: asyncpg, shop: true, run: [/usr/bin/python3, -B, python/with_asyncpg.py]}
- {name: django, run: [/usr/bin/python3, -B, python/with_django.py]}
- {name: sqlalchemy, shop: true, run: [/usr/bin/python3, -B, python/with_sqlalchemy.py]}
- {name: alembic, shop: true, run: [/usr/bin/python3, -B, python/with_alembic.py]}
- {name: peewee, run: [/usr/bin/python3, -B, python/with_peewee.py]}

# JavaScript
- {name: node_postgres, shop: true, run: [node, node/node-postgres.js]}
- {name: postgres_js, shop: true, run: [node, node/postgres-js.js]}
- {name: knex, shop: true, run: [node, node/knex.js]}
- {name: sequelize, run: [node, node/sequelize.js]}
- {name: typeorm, run: [node, node/typeorm.js]}

# Java
- {name: jdbc, shop: true, run: [java/run.sh, WithJdbc]}
- {name: eclipselink, run: [java/run.sh, WithEclipseLink]}

# Applications, whose SQL is their authors'
- {name: river, run: [build/go-clients, river]}
- {name: pgboss, run: [node, node/pg-boss.js]}
- {name: graphile_worker, run: [node, node/graphile-worker.js]}
- {name: postgraphile, shop: true, run: [node, node/postgraphile.js]}
- {name: redmine, run: [apps/redmine.sh]}
- {name: tryton, run: [apps/tryton.sh]}
- {name: sqitch, run: [apps/sqitch.sh]}
- {name: check_postgres, shop: true, run: [apps/check_postgres.sh]}
- {name: pgcli, shop: true, run: [/usr/bin/python3, -B, python/with_pgcli.py]}
- {name: autodoc, shop: true, run: [apps/autodoc.sh]}
