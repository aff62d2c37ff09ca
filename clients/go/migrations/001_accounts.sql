-- +goose Up
CREATE EXTENSION IF NOT EXISTS btree_gist;
CREATE TABLE accounts (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    owner text NOT NULL CHECK (owner <> '' AND length(owner) <= 200), -- the holder's name
    balance numeric NOT NULL DEFAULT 0,
    overdraft boolean NOT NULL DEFAULT false,
    valid tstzrange NOT NULL DEFAULT '[2020-01-01,)',
    CONSTRAINT solvent CHECK (balance >= 0 OR overdraft),
    EXCLUDE USING gist (owner WITH =, valid WITH &&)
);
INSERT INTO accounts (owner, balance) VALUES ('Treasury', 1e6), ('O''Neill & Sons', 0) ON CONFLICT DO NOTHING;

-- +goose StatementBegin
DO $$
BEGIN
    IF NOT EXISTS (SELECT 1 FROM pg_type WHERE typname = 'entry_kind') THEN
        CREATE TYPE entry_kind AS ENUM ('debit', 'credit');
    END IF;
EXCEPTION WHEN duplicate_object THEN NULL;
END $$;
-- +goose StatementEnd

-- +goose Down
DROP TABLE accounts;
DROP TYPE IF EXISTS entry_kind;
