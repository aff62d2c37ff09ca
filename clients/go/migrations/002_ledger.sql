-- +goose Up
-- +goose StatementBegin
CREATE TABLE ledger (
    id bigint GENERATED ALWAYS AS IDENTITY,
    account_id uuid NOT NULL,
    kind entry_kind NOT NULL,
    amount numeric NOT NULL,
    booked date NOT NULL DEFAULT current_date
) PARTITION BY RANGE (booked);

/* Keeps the balance in step. Don't update it by hand. */
CREATE OR REPLACE FUNCTION book() RETURNS trigger AS $fn$
BEGIN
    UPDATE accounts SET balance = balance + CASE NEW.kind WHEN 'debit' THEN -NEW.amount ELSE NEW.amount END
    WHERE id = NEW.account_id;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'account % doesn''t exist', NEW.account_id USING ERRCODE = '23503';
    END IF;
    PERFORM pg_notify('ledger', json_build_object('account', NEW.account_id)::text);
    RETURN NEW;
END;
$fn$ LANGUAGE plpgsql SECURITY DEFINER SET search_path = public, pg_temp;

CREATE TRIGGER book AFTER INSERT ON ledger FOR EACH ROW WHEN (NEW.amount <> 0) EXECUTE PROCEDURE book();

DO $$
BEGIN
    FOR year IN 2023..2025 LOOP
        EXECUTE format('CREATE TABLE %I PARTITION OF ledger FOR VALUES FROM (%L) TO (%L)',
                       'ledger_' || year, make_date(year, 1, 1), make_date(year + 1, 1, 1));
    END LOOP;
END $$;
-- +goose StatementEnd
INSERT INTO ledger (account_id, kind, amount, booked) SELECT id, 'credit', 5, '2024-02-29' FROM accounts WHERE owner <> 'Treasury';
ALTER TABLE accounts ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON accounts FOR SELECT USING (true);
CREATE POLICY own ON accounts FOR UPDATE USING (owner = current_user OR pg_has_role('pg_write_all_data', 'member'));

-- +goose Down
DROP TABLE ledger CASCADE;
DROP FUNCTION book;
