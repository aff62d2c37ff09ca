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
SELECT * FROM a WHERE id = 1 FOR UPDATE; UPDATE a SET n = 1 WHERE id = 1
SELECT * INTO b FROM a WHERE k = 1; CREATE INDEX ON b (k)
SELECT pg_catalog.set_config('search_path', '', false); DROP TABLE a
INSERT INTO roles VALUES (1);\nINSERT INTO users (name, password) VALUES ('a', 'b');
INSERT INTO b SELECT a, 'x' FROM a;\nDROP TABLE a;
UPDATE a SET n = 0 WHERE n IS NULL;\nALTER TABLE a ALTER n SET NOT NULL;\nDROP TABLE b;
UPDATE a SET n = 0;\nUPDATE b SET m = 0;
UPDATE a SET n = 0 WHERE k = 1;\nDO $$ BEGIN PERFORM 1; END $$;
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
