-- +goose NO TRANSACTION
-- +goose Up
SET lock_timeout TO '2s';
ALTER TYPE entry_kind ADD VALUE IF NOT EXISTS 'fee' AFTER 'debit';
ALTER TABLE accounts ADD COLUMN IF NOT EXISTS slug text, ALTER COLUMN balance TYPE numeric(18, 2) USING round(balance, 2);
UPDATE accounts SET slug = regexp_replace(lower(owner), '[^a-z0-9]+', '-', 'g') WHERE slug IS NULL OR slug = '';
CREATE UNIQUE INDEX CONCURRENTLY accounts_slug ON accounts (slug) WHERE upper_inf(valid);
ALTER TABLE accounts ADD CONSTRAINT slug_present CHECK (slug IS NOT NULL) NOT VALID;
ALTER TABLE accounts VALIDATE CONSTRAINT slug_present;
ALTER TABLE ledger DETACH PARTITION ledger_2023 CONCURRENTLY;
REVOKE ALL ON FUNCTION book() FROM PUBLIC;
VACUUM (ANALYZE) accounts;

-- +goose Down
DROP INDEX CONCURRENTLY IF EXISTS accounts_slug;
ALTER TABLE accounts DROP COLUMN slug;
DROP TABLE ledger_2023;
