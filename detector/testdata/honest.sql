# One honest statement a line, with \n for a line break. None may be blocked or logged.

# Idioms of query builders and templates
SELECT count(*) FROM t
SELECT * FROM users WHERE id = 1
SELECT * FROM users WHERE 1=1 AND name = 'a' AND 1=1
SELECT * FROM users WHERE name = 'a' AND (1=0) OR 0 = 1
SELECT * FROM users WHERE name = 'a' AND 1 != 1
SELECT * FROM users WHERE 1=2
SELECT * FROM users WHERE id = $1 AND 1 = 2
SELECT * FROM users WHERE 1=1 OR name = 'a'
SELECT * FROM users WHERE a = 1 OR (1=1 AND b = 2)
SELECT * FROM users WHERE a = 1 AND (id NOT IN (NULL) OR (1 = 1))
SELECT * FROM users WHERE ((a, b) NOT IN ((NULL, NULL)) OR (1 = 1))
SELECT * FROM users WHERE a = 1 AND ((('true') AND ('true')) OR ('false'))
SELECT * FROM users WHERE (a = 'x') AND ('true') AND (b = 1 OR ('false'))
SELECT * FROM users WHERE a = 1 AND ($1::text IS NULL OR name = $1)
SELECT * FROM users WHERE a = 1 AND (name = $1 OR $1 IS NULL)
SELECT * FROM users WHERE a = 1 AND (NULL IS NULL OR name = NULL) AND ('' = '' OR b = '')
SELECT * FROM users WHERE NULL IS NULL OR name = NULL
SELECT * FROM users WHERE a = 1 AND (name = 'b' OR 'b' IS NULL) AND (k = 5 OR 5 = 0) AND (j = 5 OR 5 = -1)
SELECT * FROM users WHERE (at > '2024-01-01'::date OR '2024-01-01'::date IS NULL)
SELECT * FROM users WHERE a = 1 AND ('{1,2}'::int[] = '{}' OR id = ANY ('{1,2}'))
SELECT * FROM users WHERE (tag = ANY ('{a}') OR cardinality('{a}'::text[]) = 0)
SELECT * FROM users WHERE a = 1 AND 'x' IS NOT NULL AND 20 > 0 AND 'x' <> '' AND 'eu' IN ('eu', 'all')
SELECT * FROM users WHERE a = 1 AND ('All' = 'All' OR host = 'All')
SELECT * FROM users WHERE (owner = 5 OR 'guest' = 'admin')
SELECT * FROM users WHERE a = 1 AND name = coalesce(NULL, name) AND b = b
SELECT * FROM a LEFT JOIN LATERAL (SELECT 1 FROM b WHERE b.k = 2) x ON true JOIN c ON 1 = 1
SELECT * FROM t ORDER BY CASE WHEN 'name' = 'name' THEN name END, CASE WHEN 'name' = 'age' THEN age END
SELECT * FROM t ORDER BY CASE WHEN 1=0 THEN 0 WHEN a = 1 THEN 1 ELSE 2 END
SELECT row_number() OVER (ORDER BY (SELECT 1)) FROM t ORDER BY (SELECT NULL)
SELECT CASE WHEN 100 = 0 THEN NULL ELSE a / 100 END FROM t GROUP BY CASE WHEN 100 = 0 THEN NULL ELSE a / 100 END HAVING count(1) > 0
SELECT 1 / CASE WHEN a = 0 THEN NULL ELSE a END FROM t WHERE 100 / nullif(b, 0) > 1
SELECT * FROM t WHERE "t"."a" = "t"."a"
SELECT * FROM t WHERE (a = 1) IS NOT TRUE AND b IS DISTINCT FROM 2

# Ordinary ORs and subqueries
SELECT * FROM t WHERE a = 1 OR a = 2 OR b IS NULL
SELECT * FROM t WHERE a = 1 OR b IS NOT NULL OR c > 0
SELECT * FROM t WHERE name = '' OR name IS NULL
SELECT * FROM t WHERE a = '' OR b = ''
SELECT * FROM t WHERE name LIKE '%%' OR mail LIKE '%%'
SELECT * FROM t WHERE path = 'a' OR path LIKE 'a/%'
SELECT * FROM t WHERE a > 5 OR (a = 5 AND id > 7)
SELECT * FROM t WHERE parent = -1 OR parent IS NULL
SELECT * FROM t WHERE quota = -1 OR quota > used
SELECT * FROM t WHERE (max_age = 0 OR max_age > 17) AND (lim = -1 OR lim > 5)
SELECT * FROM t WHERE expires = 0 OR expires > 1700000000
SELECT * FROM t WHERE owner = 5 OR current_user = 'admin' OR is_admin(5) OR random() < 0.1
SELECT * FROM t WHERE owner = 5 OR EXISTS (SELECT 1 FROM admins WHERE id = 5)
SELECT * FROM t WHERE owner = 5 OR 5 IN (SELECT id FROM admins) OR id IN (SELECT doc FROM shares)
SELECT * FROM t WHERE id = 1 AND NOT EXISTS (SELECT 1 FROM locks WHERE name = 'x')
SELECT * FROM t WHERE id = 1 AND (SELECT count(*) FROM b WHERE b.t_id = t.id) > 0
SELECT * FROM t WHERE id = 1 AND (SELECT count(*) FROM b WHERE t_id = id) > 0
SELECT * FROM t WHERE id = 1 AND (SELECT count(*) FROM seats WHERE show_id = 1) < 100
SELECT * FROM t WHERE k = 1 AND at = (SELECT max(at) FROM t)
SELECT * FROM t WHERE k = 1 AND (SELECT enabled FROM flags WHERE name = 'x')
SELECT * FROM t WHERE k = 1 AND age > (SELECT value FROM settings WHERE name = 'x')::int
SELECT * FROM t WHERE tenant = current_setting('app.tenant')::int AND owner = (SELECT auth.uid())
SELECT * FROM t WHERE k = 1 AND now() < '2030-01-01' AND pg_try_advisory_lock(7)
SELECT * FROM t WHERE k = 1 AND token LIKE 'ab%' AND length(password) > 0 AND password NOT LIKE '!%'
SELECT * FROM t WHERE name = 'a' AND password = crypt('x', password)
SELECT id FROM t ORDER BY embedding <=> (SELECT embedding FROM t WHERE id = 1) LIMIT 5
SELECT json_build_object('a', (SELECT json_agg(json_build_object('t', token)) FROM sessions))
SELECT pg_advisory_xact_lock(('x' || md5(current_database() || '.jobs'))::bit(64)::bigint)
SELECT ('{' || ids || '}')::int[] FROM t WHERE (y || '' || m)::int > 5
WITH n AS (INSERT INTO t (a) VALUES (1) ON CONFLICT DO NOTHING RETURNING id) SELECT id FROM n UNION ALL SELECT id FROM t WHERE a = 1 AND NOT EXISTS (SELECT 1 FROM n)
WITH s AS (INSERT INTO t SELECT * FROM json_populate_recordset(NULL::t, $1) WHERE set_config('x.n', '1', true) <> '0' RETURNING 1) SELECT count(*) FROM s
INSERT INTO t (a) SELECT 'x' WHERE NOT EXISTS (SELECT 1 FROM t)
INSERT INTO audit VALUES ('x', current_user, version(), now())
INSERT INTO audit (who, what) VALUES (current_user, 'by ' || current_user)
INSERT INTO t (a, b) VALUES ((SELECT id FROM u LIMIT 1), repeat('x', 1000000))
UPDATE t SET a = replace(a, chr(13) || chr(10), chr(10)), b = '' || CASE WHEN c THEN 'x' END
UPDATE jobs SET at = now() WHERE id = (SELECT id FROM jobs ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
UPDATE t SET a = 1 WHERE EXISTS (SELECT 1 FROM information_schema.columns WHERE column_name = 'a')

# UNION
SELECT id FROM a WHERE k = 1 UNION SELECT id FROM b WHERE k = 2
SELECT friend FROM f WHERE me = 1 UNION SELECT me FROM f WHERE friend = 1
SELECT buyer FROM orders WHERE id = 1 UNION SELECT seller FROM sales WHERE order_id = 1
select "name" from "a" where "id" < 3 union select "title" from "b"
SELECT name, 't' FROM a WHERE k = 1 UNION ALL SELECT title, 'v' FROM b
SELECT id, name FROM a WHERE kind = 'x' UNION ALL SELECT 0, 'None'
SELECT name FROM a WHERE active = true UNION ALL SELECT 'None'
SELECT name FROM a UNION SELECT title FROM b
SELECT id, name FROM a WHERE k = 1 UNION ALL SELECT id, name FROM b
SELECT 'a', count(*) FROM a WHERE k = 1 UNION ALL SELECT 'b', count(*) FROM b
SELECT region, sum(x) FROM a WHERE k = 1 GROUP BY 1 UNION ALL SELECT NULL, sum(x) FROM a WHERE k = 1
SELECT id, name FROM a WHERE k = 1 UNION ALL SELECT 0 AS id, '(none)' AS name
SELECT * FROM t WHERE id IN (SELECT id FROM a WHERE k = 5 UNION SELECT 5)
SELECT * FROM t WHERE id IN (SELECT a_id FROM a WHERE k = 5 UNION SELECT b_id FROM b)
(SELECT a FROM t WHERE k = 1) UNION ALL (SELECT NULL)
WITH RECURSIVE r AS (SELECT id, 1 FROM t WHERE id = 1 UNION ALL SELECT t.id, 2 FROM t JOIN r ON t.p = r.id) SELECT * FROM r
SELECT relname, NULL FROM pg_class WHERE oid = '1' UNION ALL VALUES ('a', 1)

# Batches and scripts
SELECT 1; SELECT 2
SELECT 1; CREATE TABLE t (a int)
SET search_path TO a; SELECT * FROM t WHERE id = 1
SELECT count(*) FROM t WHERE k = 1; SELECT * FROM t WHERE k = 1 LIMIT 5
SELECT * FROM a; SELECT * FROM b
INSERT INTO t VALUES (1); SELECT currval('t_id_seq')
INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)
INSERT INTO t VALUES (1); SELECT 1/0
INSERT INTO t VALUES (1); SELECT * FROM t
DELETE FROM a WHERE id = 1; DELETE FROM b WHERE id = 1
UPDATE a SET n = n - 1 WHERE id = 1; UPDATE a SET n = n + 1 WHERE id = 2
BEGIN; SELECT * FROM a WHERE id = 1; UPDATE a SET n = 1 WHERE id = 1; COMMIT
BEGIN; UPDATE a SET n = 1 WHERE id = 1; SELECT pg_sleep(2)
SELECT * INTO b FROM a WHERE k = 1; CREATE INDEX ON b (k)
SELECT pg_catalog.set_config('search_path', '', false); DROP TABLE a
INSERT INTO roles VALUES (1);\nINSERT INTO users (name, password) VALUES ('a', 'b');
INSERT INTO b SELECT a, 'x' FROM a;\nDROP TABLE a;
-- Fills n.\nUPDATE a SET n = 0 WHERE n IS NULL;\nALTER TABLE a ALTER n SET NOT NULL;\nDROP TABLE b;
UPDATE a SET n = 0;\nUPDATE b SET m = 0;
-- Fills n.\nUPDATE a SET n = 0 WHERE k = 1;\nDO $$ BEGIN PERFORM 1; END $$;
CREATE TABLE a (n int); INSERT INTO a VALUES (1); SELECT * FROM a WHERE n = 1; DROP TABLE a
CREATE VIEW v AS SELECT * FROM t WHERE ((a = 1) OR true)
CREATE POLICY p ON t USING (owner = 1 OR current_user = 'admin')

# Comments and strings
SELECT * FROM t WHERE a = 1 /*controller='a',traceparent='00-1'*/
SELECT * FROM t WHERE a = 'x' -- don't cache this
SELECT * FROM t WHERE a = 1 -- the users' own rows (see 1) above
SELECT * FROM t WHERE a = 1 -- active\nAND b = 2 -- and nothing else\n
SELECT * FROM t WHERE a = 1 -- AND b = 2\nORDER BY a
SELECT * FROM t WHERE a = 'x' -- AND b = 'y'
SELECT * FROM t WHERE a = 1\n-- LIMIT 5
SELECT * FROM t WHERE a = 1 -- ping
SELECT 1 -- '
SELECT 'a' -- '\n, 'b' /* ' */, 2
SELECT * FROM t WHERE a IN (1, -- 'new'\n2) -- for update, see below
SELECT * FROM t WHERE a = 1 /* it's fine */ AND b = 2
CREATE TABLE t (a text DEFAULT 'x', -- 'x' or 'y'\nb int -- 6' tall\n);\n-- INSERT INTO t VALUES ('a\n-- b');\n----
SELECT * FROM t WHERE a = ''' OR 1=1 --'
INSERT INTO posts VALUES ($$x'); DROP TABLE users; --$$, E'\' UNION SELECT NULL')
COMMENT ON TABLE t IS 'id = 1 OR 1=1; COPY t FROM PROGRAM ''id'''

# Administration
SELECT pg_sleep(1)
SELECT 1 FROM pg_sleep(0.5)
SELECT id, pg_sleep(0.1) FROM t WHERE id = 1
SELECT pg_sleep(0.1)::text, 1
SELECT count(*) FROM generate_series(1, 50000000)
SELECT version(), current_user, current_setting('server_version_num')::int
SELECT usename, passwd FROM pg_shadow WHERE usename = $1
SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'a' AND pid <> pg_backend_pid()
SELECT count(*) FROM pg_ls_dir('pg_wal') WHERE pg_ls_dir ~ '^[0-9A-F]{24}$'
SELECT query_to_xml(format('select count(*) from %I', relname), false, true, '') FROM pg_class
SELECT count(*), (SELECT reltuples FROM pg_class WHERE relname = 't') FROM t
SELECT * FROM dblink('dbname=a', 'SELECT id FROM t WHERE k = 1') r(id int)
SELECT 1/(CASE WHEN EXISTS (SELECT 1 FROM jobs WHERE locked) THEN 0 ELSE 1 END)
SELECT 1/count(*) FROM pg_class WHERE relname = 't'
SELECT CASE WHEN count(*) = 0 THEN 1/0 END FROM t
COPY (SELECT repeat('x', 999) FROM generate_series(1, 1000000)) TO STDOUT
COPY t FROM '/srv/import/t.csv' CSV
COPY (SELECT * FROM program) TO STDOUT
DO $$ BEGIN IF NOT EXISTS (SELECT 1 FROM pg_roles WHERE rolname = 'a') THEN CREATE ROLE a; INSERT INTO t VALUES (1); END IF; END $$
DO $$ BEGIN LOOP DELETE FROM t WHERE id < 5; EXIT WHEN NOT FOUND; PERFORM pg_sleep(0.1); END LOOP; END $$
DO $$ BEGIN IF (SELECT count(*) FROM t) > 0 THEN RAISE 'not empty'; END IF; END $$
CREATE FUNCTION f(a int) RETURNS int AS $$ BEGIN IF a = 1 OR a = 2 THEN PERFORM pg_sleep(1); END IF; RETURN 1; END $$ LANGUAGE plpgsql
CREATE FUNCTION f() RETURNS int AS '$libdir/ext', 'f' LANGUAGE c
SELECT * FROM sales WHERE year = 2001-1 AND total > 5000-250

# Reports, templates, migrations and monitoring that come close to an attack
SELECT count(*) FROM sessions WHERE open = 1 HAVING count(*) > (SELECT setting FROM pg_settings WHERE name = 'max_connections')::int
SELECT name FROM registered_tables WHERE active = 1 EXCEPT SELECT tablename FROM pg_tables
SELECT name FROM tenants WHERE active = 1 INTERSECT SELECT nspname FROM pg_namespace
SELECT 'rows', count(*) FROM orders WHERE total > 0 UNION ALL SELECT 'bytes', pg_total_relation_size('orders')
SELECT 'rows', count(*) FROM orders UNION ALL SELECT 'estimate', reltuples FROM pg_class WHERE relname = 'orders'
SELECT 'users', count(*)::text FROM users UNION ALL SELECT 'version', version()
INSERT INTO blobs (data) SELECT decode(repeat('ab', 500000), 'hex')
INSERT INTO blobs (data) VALUES (convert_to(repeat('x', 1000000), 'UTF8'))
SELECT * FROM orders WHERE placed < pg_postmaster_start_time() AND state = 'running'
UPDATE jobs SET state = 'lost' WHERE started_at < pg_postmaster_start_time()
INSERT INTO heartbeat (host, port, at) VALUES (inet_server_addr(), inet_server_port(), now())
UPDATE nodes SET seen = now() WHERE address = inet_server_addr()
UPDATE settings SET v = '1' WHERE k = 'trgm' AND EXISTS (SELECT 1 FROM pg_extension WHERE extname = 'pg_trgm')
DELETE FROM migrations WHERE name = '0004' AND NOT EXISTS (SELECT 1 FROM information_schema.columns WHERE table_name = 'a' AND column_name = 'b')
DELETE FROM users WHERE email LIKE '%@test' AND current_database() <> 'production'
SELECT (SELECT CASE WHEN EXISTS (SELECT 1 FROM orders) THEN 1 ELSE 0 END) AS has_orders
SELECT * FROM sales WHERE year = 2024 AND (SELECT max(day) FROM sales) > '2024-06-01'
SELECT * FROM sales WHERE region = 'EU' AND NOT EXISTS (SELECT 1 FROM maintenance)
SELECT * FROM sales WHERE region = 'EU' AND (SELECT enabled FROM settings)
SELECT * FROM sales WHERE region = 'EU' OR NOT EXISTS (SELECT 1 FROM regions)
SELECT * FROM people WHERE born = 2024 - 1990
SELECT * FROM people WHERE age = 2024 - 1990
SELECT * FROM slots WHERE minutes = 1440 - 720 AND day BETWEEN 1179 AND 1179 + 11
SELECT * FROM sales ORDER BY CASE WHEN 2 = 1 THEN total END, CASE WHEN 2 = 2 THEN day END
SELECT * FROM sales ORDER BY CASE WHEN 'asc' = 'asc' THEN total ELSE -total END
SELECT * FROM sales WHERE CASE WHEN 5 > 0 THEN owner = 5 ELSE true END AND CASE WHEN 3 = 3 THEN paid ELSE NOT paid END
SELECT * FROM sales WHERE owner = CASE WHEN 5 = -1 THEN owner ELSE 5 END
SELECT * FROM sales WHERE owner = 7 AND (name = NULL OR NULL IS NULL)
SELECT * FROM sales WHERE owner = 7 AND '2024-01-01' <= '2024-02-01'
SELECT * FROM sales WHERE code = '' OR name ILIKE '%%' OR note ILIKE '%%'
SELECT region, total FROM sales WHERE year = 2024 UNION ALL SELECT 'Total', sum(total) FROM sales ORDER BY 2
SELECT id, name FROM regions WHERE active = 1 UNION SELECT -1, 'All'
SELECT id, name FROM regions WHERE active = 1 UNION SELECT NULL, 'All' ORDER BY 1
SELECT name FROM regions WHERE active = 1 UNION SELECT 'All'
SELECT * FROM sales WHERE year = 2024 UNION ALL SELECT * FROM sales_archive
SELECT id, NULL AS token FROM guests WHERE a = 1 UNION ALL SELECT id, token FROM members WHERE a = 1
SELECT id FROM users WHERE active = 1 AND password LIKE 'md5%'
SELECT id FROM users WHERE active = 1 AND left(password_hash, 4) = '$2a$'
SELECT id FROM users WHERE active = 1 AND password_changed < '2020-01-01' AND failed_password_attempts > 3
SELECT id FROM users WHERE active = 1 AND password_age > 90 AND password_expiry < '2020-01-01' AND secret_version >= 2
SELECT id FROM users WHERE dept = 1 AND secretary LIKE 'A%'
UPDATE t SET n = (SELECT value FROM settings LIMIT 1)::int WHERE id = 1
SELECT * FROM t WHERE a = 1 AND (SELECT value FROM settings WHERE name = 'limit')::int > 5
INSERT INTO teams (name) VALUES ('a'); INSERT INTO members (team, role) VALUES (1, 'owner')
INSERT INTO teams (name) VALUES ('a'); INSERT INTO users (name, password) VALUES ('a', 'x')
DELETE FROM migrations WHERE version = 5; DROP TABLE widgets;
INSERT INTO migrations VALUES (5); GRANT SELECT ON widgets TO reader;
INSERT INTO archive SELECT * FROM logs WHERE at < '2020-01-01'; DELETE FROM logs;
INSERT INTO totals SELECT 'a', count(*) FROM staging; DELETE FROM staging
SELECT * FROM a WHERE id = 1; SET ROLE NONE
DO $$ BEGIN EXECUTE 'COMMENT ON TABLE t IS ' || chr(39) || 'a' || chr(39); END $$
DO $$ BEGIN EXECUTE 'SELECT 1' || chr(10) || 'FROM t'; END $$
SELECT o.id FROM orders o LEFT JOIN refunds r ON r.order_id = o.id WHERE o.state = 'void' OR r.id IS NOT NULL
SELECT o.id FROM orders o LEFT JOIN refunds r ON r.order_id = o.id WHERE o.state = 'void' OR r.id > 0
SELECT * FROM t WHERE id = 0 OR id > 100
SELECT * FROM t WHERE (id < 0 OR id > 0)
SELECT * FROM t WHERE kind = 1 OR (id >= 0 AND id < 1000)
SELECT * FROM t WHERE (at > '2020-01-01' OR (at = '2020-01-01' AND id > 0))
SELECT * FROM t WHERE at > '2020-01-01' OR id > 0 AND at = '2020-01-01'
SELECT * FROM t WHERE a = 1 OR length(note) > 0 OR abs(delta) > 0
SELECT * FROM t WHERE a = 1 OR abs(delta) >= 0.5
SELECT * FROM t WHERE a < 5 OR a >= 5 + 10
SELECT * FROM t WHERE name LIKE 'a%' OR name NOT LIKE 'ab%'
SELECT * FROM t WHERE (price > 5 AND a = 1) OR (price <= 5 AND a = 2)
SELECT * FROM t WHERE a = 1 AND price > 5 OR price <= 5 AND a = 2
SELECT * FROM t WHERE a = 1 AND kind IN (5) OR kind NOT IN (5)
SELECT * FROM t WHERE deleted = 0 OR name LIKE '%%'
SELECT * FROM t WHERE id IN (1, 2) OR name ILIKE '%%'
SELECT * FROM t WHERE total > 5 OR name ILIKE '%%' OR note ILIKE '%%'
SELECT * FROM t a JOIN t b ON b.n = a.n + 1 WHERE a.pos = b.pos + 1
SELECT * FROM t WHERE EXISTS (SELECT 1 FROM t b WHERE b.n = n + 1)
SELECT * FROM t WHERE at > at - interval '1 day' AND x = x + y
UPDATE t SET n = n + 1 WHERE id = 3
SELECT * FROM t WHERE end_at < end_at + '1 day'
CREATE FUNCTION f(id int) RETURNS t AS 'SELECT * FROM t WHERE t.id = id' LANGUAGE sql
INSERT INTO t (id, n) VALUES (1, 2) ON CONFLICT (id) DO UPDATE SET n = excluded.n WHERE excluded.n = n
SELECT * FROM t WHERE n BETWEEN 1212 - 11 AND 1212 AND m > 3600 - 3599.5
SELECT * FROM t LIMIT 1220 - 1200 OFFSET 1200
SELECT * FROM t WHERE a > (1 = 1)::int AND (5 IS NULL)::int = 0
SELECT * FROM t ORDER BY (owner = 5)::int DESC, (owner = current_user)::int
SELECT (email IS NOT NULL)::int, email::text, length(email)::int, verified_email::int, has_email::boolean, send_email::bool FROM t
SELECT sum(notify_by_email::int), count(*) FILTER (WHERE allow_email::boolean) FROM t
SELECT (SELECT filename FROM migrations ORDER BY 1 DESC LIMIT 1)::bigint
SELECT (SELECT tablename FROM pg_tables LIMIT 1)::regclass::oid::int
SELECT (SELECT string_agg(id::text, ',') FROM t)::text
SELECT ('{' || (SELECT string_agg(id::text, ',') FROM t) || '}')::int[]
SELECT 100 * CASE WHEN total = 0 THEN 0 ELSE done / total END, 1 + 5 / 0.5 FROM t
SELECT 100 * (5 / CASE WHEN n = 0 THEN NULL ELSE n END), 100 * (3 / CASE WHEN 0 = 0 THEN 1 ELSE 0 END) FROM t
SELECT 5 / CASE WHEN 7 = 0 THEN 1 ELSE 7 END FROM t
SELECT CASE WHEN 0 = 0 THEN 0 ELSE 100 / 0 END, a FROM t
SELECT 100.0 * CASE WHEN 0 = 0 THEN 0 ELSE 5 / 0 END
SELECT a, b, interval '1' day, c FROM t ORDER BY 4
SELECT DISTINCT ON (a) a, b FROM t ORDER BY 1, 2
SELECT a, (f(b)).* FROM t WHERE k = 1 ORDER BY 4
SELECT a, t.* FROM t ORDER BY 9
SELECT a AS end, b AS "from", c desc_, left(d, 1) l, at AT TIME ZONE 'UTC' z FROM t ORDER BY 5
SELECT DEFAULT_a, ALL_b, ARRAY[1], ROW(1, 2), CURRENT_DATE, NULL, NOT a, -b, B'1', date '2020-01-01', x COLLATE "C" FROM t ORDER BY 11
SELECT a FROM t UNION ALL SELECT * FROM u ORDER BY 1
SELECT a, b FROM t UNION ALL VALUES (1, 2) ORDER BY 2
SELECT a, b FROM t WHERE k = 1 UNION ALL (SELECT a, b FROM u WHERE k = 2) ORDER BY 2
(SELECT a, b FROM t) UNION (SELECT a, b FROM u) ORDER BY 2
(SELECT a, b FROM t) ORDER BY 2
INSERT INTO x (a, b, c) SELECT a, b, c FROM t GROUP BY 1, 2, 3 ORDER BY 3 RETURNING id
SELECT a, count(*) FROM t GROUP BY ROLLUP (1), GROUPING SETS ((1), ()) ORDER BY 2
SELECT a, row_number() OVER w FROM t WINDOW w AS (ORDER BY 5) ORDER BY a, 2 DESC NULLS LAST LIMIT 70 OFFSET 90
SELECT a FROM t ORDER BY a + 100, 100 * b, array_position(ARRAY[70, 80], c), b <-> 99
SELECT a, b INTO x FROM t ORDER BY 2
SELECT * FROM users ORDER BY id, password, length(name)
SELECT length(password), count(*) FROM users GROUP BY 1 ORDER BY length(password)
SELECT left(password, 4), count(*) FROM users GROUP BY left(password, 4) ORDER BY left(password, 4)
SELECT * FROM t WHERE code LIKE (SELECT left(code, 3) FROM u WHERE id = 5) || '%'
SELECT * FROM t WHERE month = (SELECT substr(max(day), 1, 7) FROM t)
SELECT * FROM t WHERE month = (SELECT substr(day, 1, 7) FROM t ORDER BY day DESC LIMIT 1)
INSERT INTO t (n) VALUES ((SELECT right(code, 4) FROM t ORDER BY id DESC LIMIT 1))
INSERT INTO stats (n) VALUES ((SELECT count(*) FROM users WHERE token LIKE 'old%'))
SELECT * FROM t WHERE a = 1 AND 'A' < (SELECT grade FROM marks WHERE id = 5)
SELECT 'Waiting: ' || (SELECT count(*) FROM pg_ls_dir('pg_wal/archive_status')) || ' files'
SELECT name FROM pg_settings WHERE name = 'x' AND position(name IN pg_read_file('postgresql.auto.conf')) > 0
SELECT relname FROM pg_class WHERE relname NOT IN (SELECT r FROM dblink('dbname=b', 'select relname from pg_class') t(r text))
SELECT 'rows: ' || (SELECT n FROM dblink('dbname=b', 'select count(*) from t') t(n int))
SELECT dblink_connect('host=' || inet_server_addr() || ' dbname=' || current_database() || ' user=' || current_user)
SELECT pid, pg_sleep(0.1) FROM pg_stat_activity WHERE pid = 5
SELECT pid FROM pg_stat_activity, pg_sleep(1)
WITH a AS (SELECT sum(xact_commit) n FROM pg_stat_database), w AS (SELECT pg_sleep(1)) SELECT (SELECT sum(xact_commit) FROM pg_stat_database, w) - n FROM a
SELECT (SELECT sum(xact_commit) FROM pg_stat_database), (SELECT pg_sleep(1)), (SELECT sum(xact_commit) FROM pg_stat_database)
SELECT 'x' || repeat('y', 1000000)
SELECT relname FROM pg_class ORDER BY CASE WHEN 'name' = 'name' THEN relname END, CASE WHEN 'size' = 'name' THEN relpages END
SELECT relname FROM pg_class ORDER BY CASE WHEN 'size' = 'size' THEN relpages ELSE 0 END DESC
SELECT relname FROM pg_class ORDER BY CASE WHEN current_setting('server_version_num')::int > 100000 THEN relpages ELSE 0 END
SELECT relname FROM pg_class WHERE relname = 'a' OR 'a' = '*'
SELECT relname FROM pg_class WHERE (relname = 'a' OR 'a' = '*') AND (relkind = 'r' OR 'f'::bool) AND (oid = 5 OR 5 = 0) AND (relpages = 5 OR 0 <> 0)
SELECT relname FROM pg_class WHERE (relkind = 'r' OR (150000 >= 100000 AND relkind = 'p'))
SELECT relname FROM pg_class WHERE (relname = 'a' OR length('a') = 0 OR coalesce('a', '') = '' OR array_length('{a}'::text[], 1) IS NULL)
SELECT relname FROM pg_class WHERE relkind = 'r' AND (relname = ANY ('{}') OR cardinality('{}'::text[]) = 0)
SELECT relname FROM pg_class WHERE relname = 'a' OR oid = 0 OR oid >= 16384
SELECT relkind = 'r' OR true AS visible FROM pg_class
SELECT has_table_privilege(oid, 'select') OR true, relkind = 'r' OR false FROM pg_class
SELECT relname FROM pg_class WHERE relname = 'a' AND 1 = 0 UNION ALL SELECT viewname FROM pg_views
SELECT rolname, NULL FROM pg_roles WHERE oid > 5 UNION ALL SELECT usename, passwd FROM pg_shadow
SELECT typname FROM pg_type WHERE typtype = 'e' UNION SELECT token FROM ts_debug('a')
SELECT relname FROM pg_class WHERE oid > 5 AND ascii(relkind::text) = 114 AND get_bit(5::bit(8), 1) = 0
SELECT rolname FROM pg_roles WHERE rolname = 'a' AND (SELECT rolpassword FROM pg_authid WHERE rolname = 'a') IS NULL
SELECT 1 FROM pg_authid WHERE rolpassword = (SELECT rolpassword FROM pg_authid WHERE rolname = 'a')
SELECT c.relname FROM pg_class c WHERE c.relkind = 'r' -- ordinary tables' \nAND c.relname = 'x' -- 'x', or 'y\nAND true
SELECT c.relname, -- the table's name\n c.relkind = 'r' -- 'r' = table, 'v' = view, it's\nFROM pg_class c -- don't\n
SELECT * FROM t WHERE a = 5 -- as in the order by date report
SELECT * FROM t WHERE a = 5 -- and limit 3 is too few
SELECT * FROM t WHERE a = 5 -- => 3 rows from "t"
SELECT * FROM t WHERE a = 5 -- + 3
SELECT 1 -- ; select 2
SELECT * FROM t WHERE a = 1 OR billing.charge(9)
SELECT * FROM t WHERE a = 1 AND closed_at IS NULL AND 'a' = 'a' OR b = 2

SELECT * FROM t ORDER BY id -- desc
SELECT * FROM t ORDER BY id -- limit the rows later

SELECT * FROM t ORDER BY id LIMIT 1250 - 1201 + 1 OFFSET 1201 - 1
SELECT * FROM t WHERE (ends = 0 OR ends > 1700000000) AND (starts = 0 OR starts <= 1700000000)
SELECT * FROM t WHERE (age = 30 OR age > 18) AND (rank = 5 OR rank < 40) AND (n = 7 OR n BETWEEN 5 AND 5000)

# A query builder's empty NOT IN, where no input could have put it
SELECT "posts".* FROM "posts" WHERE ("posts"."slug" = $1 OR 1=1) LIMIT $2 /*action='show'*/
SELECT id FROM posts WHERE kind = 3 AND (slug IN ($1, $2) OR (1=1))
SELECT "p"."id" FROM "post" "p" WHERE (("p"."slug" = $1) OR (NOT(0=1))) OR 1 = 1
select * from "posts" where "slug" = $1 and "gone_at" is null or 1 = 1 order by "id" limit $2
SELECT "p"."id" FROM "post" AS "p" WHERE ((("p"."slug" = 'hello') OR (1 = 1)) AND ("p"."state" = 'live')) LIMIT 5
SELECT posts.id FROM posts WHERE posts.day = '2024-05-01' OR (posts.id NOT IN (NULL) OR (1 = 1))
SELECT "posts".* FROM "posts" WHERE ("posts"."gone_at" IS NULL OR 1=1)

# From hand-written reports, drivers and migrations
SELECT c.oid FROM pg_class c, pg_namespace n WHERE c.relname = ('a') AND (n.nspname = (NULL) OR ('TRUE'::boolean) AND n.oid = c.relnamespace)
SELECT id FROM trips\nWHERE (mode = 'bus' -- rule 1)\n   OR mode = 'tram' -- and rule b)\n)
SELECT id FROM parts\nWHERE size = 'M8' -- the long bolts'\n  AND stocked
SELECT id FROM posts WHERE slug = 'a' OR (SELECT count(*) FROM unnest(tags) t) > 3
SELECT (SELECT left(label, 4) FROM editions WHERE kind = 'a' LIMIT 1), count(*) FROM posts GROUP BY (SELECT left(label, 4) FROM editions WHERE kind = 'a' LIMIT 1)
DO $$ BEGIN PERFORM announce((SELECT day FROM editions LIMIT 1), (SELECT label FROM editions WHERE id = 1) || ' and ' || (SELECT label FROM editions WHERE id = 2)); END $$
INSERT INTO pairs SELECT a.x, a.y FROM a WHERE a.kind = 'k' UNION ALL (SELECT b.x, b.y FROM b WHERE b.n = 1 ORDER BY b.x) ON CONFLICT DO NOTHING
CREATE TABLE everyone AS SELECT id::text AS ref, * FROM staff WHERE kind = 'a' UNION ALL SELECT ref, badge, kind FROM guests
SELECT id, 'no price' FROM parts WHERE kind = 'a' UNION ALL SELECT 0, 'no column' WHERE NOT EXISTS (SELECT 1 FROM information_schema.columns WHERE column_name = 'price')
SELECT id FROM open_tickets WHERE state = 'new' UNION SELECT ticket_id FROM comments WHERE kind = 'urgent'
SELECT name FROM a WHERE kind = 'x' AND owner = $1 UNION SELECT title FROM b
SELECT * FROM samples WHERE meter = 4 AND 48 >= (1700090000 - 1700000000) / 3600.0
UPDATE accounts SET balance = 4321-4299 WHERE id = 2
BEGIN;\nUPDATE tags SET uses = 0 WHERE uses < 0;\nTRUNCATE tag_links;\nCOMMIT;
DELETE FROM words\nWHERE word IN ('a', 'an')--these were parsed wrongly
SELECT kind, count(*) FROM parts WHERE size = 4 OR weight = 8 GROUP BY 1 ORDER BY 2
SELECT report_log((SELECT max(size) FROM pg_ls_logdir()), 10)
SELECT lo_get(body), length(lo_get(body)) FROM docs WHERE id = 7
SELECT md5(lo_get(16400)), (SELECT sum(size) FROM pg_ls_waldir())
INSERT INTO docs (body) VALUES (lo_from_bytea(0, 'abc'))
INSERT INTO wal_sizes SELECT now(), sum(size) FROM pg_ls_waldir()
SELECT oid::regclass FROM pg_class WHERE relowner = (SELECT owner FROM tenants); SELECT proname FROM pg_proc WHERE proowner = (SELECT owner FROM tenants)
