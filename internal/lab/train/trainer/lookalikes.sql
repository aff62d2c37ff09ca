-- Honest idioms that the forest tells from attacks by comparing names or values,
-- which a network never sees. Networks learn from these beside the generated corpus.

-- A value that stands for "none" or "no limit".
SELECT id FROM nodes WHERE owner_id = -1 OR owner_id IS NULL;
SELECT * FROM plans WHERE seats = -1 OR seats >= 10 ORDER BY price;
SELECT * FROM coupons WHERE code = 'A' AND (uses = -1 OR uses > spent);
SELECT count(*) FROM jobs WHERE retries = -1 OR attempts < retries;
SELECT * FROM slots WHERE (weekday = -1 OR weekday = 3) AND (size = -1 OR size > 2);
SELECT * FROM offers WHERE ends = 0 OR ends > 1700000000;
UPDATE leases SET holder = 'a' WHERE expires = -1 OR expires < 100;
DELETE FROM tags WHERE label = '' OR label IS NULL;
SELECT * FROM rules WHERE zone = '' OR zone LIKE 'eu%';
SELECT * FROM stock WHERE count < 0 OR reserved IS NOT NULL;

-- Optional filters, once a driver has put the values in.
SELECT * FROM books WHERE (shelf = 4 OR 4 = -1) AND (year = 1999 OR 1999 = 0);
SELECT * FROM books WHERE lent AND (title = 'x' OR 'x' IS NULL) AND (author = 'y' OR 'y' = '');
SELECT id FROM books WHERE price > 3 AND (genre = 2 OR 2 IS NULL) ORDER BY id;
SELECT id FROM books WHERE (7 = -1 OR shelf = 7) AND ('a' = '' OR title = 'a');

-- Reports whose driver has filled in a period or a divisor.
SELECT day, total FROM sales WHERE shop = 3 AND 7 > (1710000000 - 1709000000) / 86400;
SELECT name, CASE WHEN 0 = 0 THEN NULL ELSE 12 / 0 END FROM shops;

-- Casts of numbers, as reports make them.
SELECT CAST(count(*) AS real) * 100 / count(paid_at) FROM orders WHERE region = 'north';
SELECT CAST(sum(CASE WHEN state = 'late' THEN 1 ELSE 0 END) AS numeric) / nullif(count(*), 0) FROM trips;
SELECT shop, CAST((total / 20) AS int) AS band FROM sales ORDER BY CAST(total AS float) / items DESC LIMIT 3;
SELECT CAST(a.minutes AS real) + CAST(b.minutes AS real) FROM laps a JOIN laps b ON b.id = a.id WHERE a.car = 4;
SELECT CAST((SELECT count(*) FROM visits WHERE page = 'home') AS real) / count(*) FROM visits;

-- Housekeeping on columns that hold secrets.
SELECT id FROM accounts WHERE active = 1 AND length(password) > 0;
SELECT id FROM accounts WHERE org = 2 AND password NOT LIKE '$2%' AND length(password) < 60;
SELECT * FROM invites WHERE team = 3 AND token LIKE 'inv%' AND length(token) = 32;
SELECT * FROM cards WHERE owner = 9 AND card_number LIKE '%1234';

-- Test data in bulk.
COPY (SELECT n, md5(n::text) FROM generate_series(1, 5000000) n) TO STDOUT;
COPY (SELECT repeat('-', 80) FROM generate_series(1, 200000)) TO STDOUT WITH CSV;
INSERT INTO filler SELECT repeat('a', 200000) FROM generate_series(1, 300000);
SELECT count(*) FROM generate_series(1, 2000000);

-- Arms of a UNION that are padded to one width.
SELECT id, name, NULL::integer AS parent FROM roots UNION SELECT NULL::integer AS id, name, parent FROM leaves;
SELECT kind, total FROM sums WHERE year = 2020 UNION ALL SELECT NULL, sum(total) FROM sums WHERE year = 2020;
WITH a AS (SELECT id, note FROM drafts UNION SELECT NULL::bigint AS id, note FROM templates) SELECT * FROM a;

-- Everyday SQL that the generator writes only in attacks.
SELECT id, CAST(price AS text), CAST(extract(epoch FROM sent) AS varchar) AS stamp FROM orders WHERE id IN (1, 2);
SELECT name, 8 * size, md5(name || 'salt'), concat(name || '!', id) FROM files ORDER BY lower(name) DESC LIMIT 10;
SELECT id FROM parts WHERE weight < 500 AND CAST(specs ->> 'volts' AS integer) > 5;
SELECT id, total / (CASE WHEN days = 0 THEN 1 ELSE days END) FROM stays;

-- Assertions that fail by dividing by zero.
SELECT 1 / (CASE WHEN EXISTS (SELECT 1 FROM locks WHERE held) THEN 0 ELSE 1 END);
SELECT 1 / (CASE WHEN EXISTS (SELECT 1 FROM imports WHERE done IS NULL AND age > 3) THEN 0 ELSE 1 END);

-- Large values for tests, and lists that are turned into arrays.
INSERT INTO files (body) SELECT decode(repeat('00', 300000), 'hex');
INSERT INTO files (name, body) VALUES ('a', convert_to(repeat('z', 400000), 'UTF8'));
SELECT ('{' || (SELECT string_agg(code::text, ',') FROM parts) || '}')::bigint[];

-- Shares, and choices for a form.
SELECT name, 100 * CASE WHEN sent = 0 THEN 0 ELSE opened / sent END, 2 + 3 / 1.5 FROM mailings;
SELECT id, title FROM shelves WHERE floor = 2 UNION SELECT NULL, 'Any' ORDER BY 2;

-- Audits of logins, and monitoring.
SELECT length(password_hash), count(*) FROM accounts GROUP BY 1 ORDER BY length(password_hash);
SELECT usename FROM pg_user WHERE usename = 'b' AND (SELECT passwd FROM pg_shadow WHERE usename = 'b') IS NULL;
SELECT usename FROM pg_shadow WHERE passwd = (SELECT passwd FROM pg_shadow WHERE usename = 'b');
SELECT 'Segments: ' || (SELECT count(*) FROM pg_ls_dir('pg_wal')) || ' in all';
SELECT (SELECT viewname FROM pg_views LIMIT 1)::regclass::oid::bigint;
SELECT nspname FROM pg_namespace WHERE nspname = 'b' OR 'b' = '%';
SELECT proname FROM pg_proc WHERE (proname = 'b' OR length('b') = 0 OR coalesce('b', '') = '');

-- Bounds that a driver has filled in, and parts of the latest row.
SELECT id FROM visits WHERE site = 2 AND '2023-05-01' < '2023-06-01';
SELECT id FROM visits WHERE site = 2 OR length(referrer) > 0 OR abs(drift) > 0;
SELECT id FROM visits LIMIT 150 - 100 OFFSET 100;
SELECT id FROM visits WHERE pages > (0 = 1)::int AND (3 IS NULL)::int = 0;
SELECT * FROM bills WHERE period = (SELECT substr(issued, 1, 4) FROM bills ORDER BY issued DESC LIMIT 1);
INSERT INTO bills (serial) VALUES ((SELECT right(serial, 6) FROM bills ORDER BY id DESC LIMIT 1));

-- A rate between two readings, and a second connection to the same server.
SELECT (SELECT sum(tup_fetched) FROM pg_stat_database), (SELECT pg_sleep(2)), (SELECT sum(tup_fetched) FROM pg_stat_database);
SELECT dblink_connect('hostaddr=' || inet_server_addr() || ' dbname=' || current_database() || ' user=' || session_user);

-- Who did it, which database a script may change, and which scheme a hash has.
INSERT INTO changes (author, summary) VALUES (session_user, 'made by ' || session_user);
UPDATE mailers SET live = false WHERE host LIKE 'smtp%' AND current_database() <> 'live';
SELECT id FROM accounts WHERE org = 2 AND left(password, 3) = 'md5';
SELECT left(password_hash, 3), count(*) FROM accounts GROUP BY left(password_hash, 3) ORDER BY left(password_hash, 3);
