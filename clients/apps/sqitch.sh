#!/bin/sh
# Sqitch, the migration tool: deploy, inspect and revert a two-step plan.
set -eu

mkdir "$SCRATCH/project"
cd "$SCRATCH/project"
export HOME="$SCRATCH" SQITCH_FULLNAME="Ann O'Brien" SQITCH_EMAIL=ann@example.com
sqitch init clinic --engine pg --target "db:pg:$PGDATABASE"

sqitch add patients --note "The patients' table"
echo "CREATE TABLE patients (id bigserial PRIMARY KEY, name text NOT NULL, born date CHECK (born > '1900-01-01'));" >deploy/patients.sql
echo 'SELECT id, name, born FROM patients WHERE FALSE;' >verify/patients.sql
echo 'DROP TABLE patients;' >revert/patients.sql
sqitch tag v1 --note 'First release'

sqitch add adults --requires patients --note 'A view; nothing else'
echo "CREATE VIEW adults AS SELECT * FROM patients WHERE age(born) >= interval '18 years';" >deploy/adults.sql
echo "SELECT 1/count(*) FROM information_schema.views WHERE table_name = 'adults';" >verify/adults.sql
echo 'DROP VIEW adults;' >revert/adults.sql

sqitch deploy --verify
sqitch status --show-changes --show-tags
sqitch verify
sqitch check
sqitch rebase -y --onto @v1
sqitch --no-pager log --change-pattern '^pat' --max-count 5
sqitch revert -y
