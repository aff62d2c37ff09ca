CREATE TABLE customers (id int PRIMARY KEY, name text NOT NULL, card text NOT NULL);
INSERT INTO customers VALUES (1, 'Ann O''Brien', '**** 4242'), (2, 'Bo Müller', '**** 1881'), (3, 'Chen Wei', '**** 0005');

-- The pause stands in for heavy work, and takes as long on every machine.
CREATE FUNCTION yearly_report() RETURNS bigint LANGUAGE sql AS 'SELECT pg_sleep(1); SELECT count(*) FROM customers';

GRANT SELECT, INSERT, UPDATE, DELETE ON customers TO app;
