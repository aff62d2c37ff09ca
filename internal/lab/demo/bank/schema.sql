CREATE TABLE customers (name text PRIMARY KEY, password text NOT NULL, card text NOT NULL,
    balance numeric(12, 2) NOT NULL CONSTRAINT covered CHECK (balance >= 0));
INSERT INTO customers VALUES
    ('ann', 'sunflower', '4000 0000 0000 4242', 8200),
    ('bo', 'tiramisu', '4000 0000 0000 1881', 15400.50),
    ('chen', 'kayak-1987', '4000 0000 0000 0005', 96000);

CREATE TABLE branches (city text PRIMARY KEY, street text NOT NULL);
INSERT INTO branches VALUES ('Leeds', '4 Mill Lane'), ('Lisbon', 'Rua do Forte 12'), ('Oslo', 'Vollgata 3');

CREATE TABLE transfers (
    payer text NOT NULL REFERENCES customers,
    payee text NOT NULL CONSTRAINT known_payee REFERENCES customers CONSTRAINT another_payee CHECK (payee <> payer),
    amount numeric(12, 2) NOT NULL CONSTRAINT positive CHECK (amount > 0 AND amount <> 'NaN'));

CREATE FUNCTION move_money() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = public, pg_temp AS $$
BEGIN
    UPDATE customers SET balance = balance + CASE name WHEN NEW.payee THEN NEW.amount ELSE -NEW.amount END
    WHERE name IN (NEW.payer, NEW.payee);
    RETURN NULL;
END $$;
CREATE TRIGGER move_money AFTER INSERT ON transfers FOR EACH ROW EXECUTE FUNCTION move_money();

GRANT SELECT ON customers, branches, transfers TO bank;
GRANT INSERT ON transfers TO bank;
ALTER ROLE bank SET statement_timeout = '10s';
ALTER ROLE bank SET temp_file_limit = '16MB';
