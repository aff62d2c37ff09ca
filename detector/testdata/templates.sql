# What applications send whose driver writes values into the text. None may be blocked or logged, whatever a user
# types: {s} and {t} are text, {n} and {m} numbers, {v} a value or NULL, and {b} a boolean.

SELECT * FROM t WHERE code = '{s}' OR name LIKE '%{s}%'
SELECT * FROM t WHERE (code = '{s}' OR name ILIKE '{s}%') AND active
SELECT * FROM t WHERE (name = '{s}' OR name ILIKE '%{s}%') AND active
SELECT * FROM t WHERE name = '{s}' OR name ILIKE '%{s}%'
SELECT * FROM t WHERE name ILIKE '{s}%' OR name ILIKE '% {s}%'
SELECT * FROM t WHERE name ILIKE '% {s}%' OR name ILIKE '{s}%'
SELECT * FROM t WHERE name ILIKE '%{s}%' OR name ILIKE '%{t}%'
SELECT * FROM t WHERE (name ILIKE '%{s}%' OR name ILIKE '%{t}%') AND k = 1
SELECT * FROM t WHERE (name ILIKE '{s}%' OR name ILIKE '{t}%') AND k = 1
SELECT * FROM t WHERE (UPPER(name::text) LIKE UPPER('%{s}%') OR UPPER(name::text) LIKE UPPER('%{t}%'))
SELECT * FROM t WHERE status = 'open' OR name ILIKE '%' || '{s}' || '%'
SELECT * FROM t WHERE status = 'open' OR name ILIKE concat('%', '{s}', '%')
SELECT * FROM t WHERE id = {n} OR lower(name) LIKE lower('%{s}%')
SELECT * FROM t WHERE id::text = '{s}' OR lower(name) LIKE lower('%{s}%')
SELECT * FROM t WHERE code = '{s}' OR name ILIKE '{s}' || '%'
SELECT * FROM t WHERE (code = '{s}' OR name ~* '{s}')
SELECT * FROM t WHERE a ~* '{s}' OR b ~* '{s}'
SELECT * FROM t WHERE code = '{s}' OR strpos(name, '{s}') > 0
SELECT * FROM t WHERE code = '{s}' OR position('{s}' in name) > 0
SELECT * FROM t WHERE code = '{s}' OR similarity(name, '{s}') > 0.3
SELECT * FROM t WHERE code = '{s}' OR tsv @@ plainto_tsquery('{s}')
SELECT * FROM t WHERE email = '{s}' OR username = '{s}'
SELECT * FROM t WHERE email = '{s}' OR email IS NULL
SELECT * FROM t WHERE owner_id = {n} OR public
SELECT * FROM t WHERE (owner = '{s}' OR visibility <> 'private')
SELECT * FROM t WHERE owner_id = {n} OR owner_id IN (SELECT id FROM friends WHERE me = {n})
SELECT * FROM t WHERE id = {n} OR parent_id = {n}
SELECT * FROM t WHERE ('{s}' = '' OR name = '{s}')
SELECT * FROM t WHERE k = 1 AND ('{s}' = '' OR name = '{s}')
SELECT * FROM t WHERE k = 1 AND ({n} = 0 OR a = {n})
SELECT * FROM t WHERE k = 1 AND ({n} = -1 OR a = {n})
SELECT * FROM t WHERE k = 1 AND ({n} < 0 OR a = {n}) AND ('{s}' = 'All' OR b = '{s}')
SELECT * FROM t WHERE k = 1 AND ({v} IS NULL OR a = {v})
SELECT * FROM t WHERE k = 1 AND (a = {v} OR {v} IS NULL)
SELECT * FROM t WHERE k = 1 AND (a >= {v}::date OR {v}::date IS NULL)
SELECT * FROM t WHERE k = 1 AND (a ILIKE '%' || {v} || '%' OR {v} IS NULL)
SELECT * FROM t WHERE k = 1 AND (lower(a) = lower({v}) OR {v} IS NULL)
SELECT * FROM t WHERE k = 1 AND (a = ANY({v}) OR {v} IS NULL)
SELECT * FROM t WHERE k = 1 AND (a IN ({v}) OR {v} IS NULL)
SELECT * FROM t WHERE k = 1 AND (a IN ({v}) OR coalesce({v}) IS NULL)
SELECT * FROM t WHERE k = 1 AND (a = {v} OR b = {v} OR {v} IS NULL)
SELECT * FROM t WHERE k = 1 AND (a = {v} OR CAST({v} AS text) IS NULL)
SELECT * FROM t WHERE k = 1 AND (a BETWEEN {v} AND {v} OR {v} IS NULL)
SELECT * FROM t WHERE k = 1 AND (a = {v} OR (a IS NULL AND {v} IS NULL))
SELECT * FROM t WHERE k = 1 AND (a = {v} OR ({v} IS NULL AND a IS NULL))
SELECT * FROM t WHERE k = 1 AND (a = {v} OR {v} IS NULL AND a IS NULL)
SELECT * FROM t WHERE k = 1 AND ({v} IS NULL OR {v} = '' OR a = {v})
SELECT * FROM t WHERE k = 1 AND (coalesce({v}, '') = '' OR a = {v})
SELECT * FROM t WHERE k = 1 AND (nullif('{s}', '') IS NULL OR a = '{s}')
SELECT * FROM t WHERE k = 1 AND (length('{s}') = 0 OR a = '{s}')
SELECT * FROM t WHERE k = 1 AND a = coalesce({v}, a)
SELECT * FROM t WHERE k = 1 AND a = coalesce(nullif('{s}', ''), a)
SELECT * FROM t WHERE k = 1 AND CASE WHEN '{s}' = '' THEN true ELSE a = '{s}' END
SELECT * FROM t WHERE k = 1 AND CASE WHEN {n} = 0 THEN true ELSE a = {n} END
SELECT * FROM t WHERE k = 1 AND CASE WHEN {n} > 0 THEN a = {n} ELSE 1=1 END
SELECT * FROM t WHERE k = 1 AND CASE WHEN {b} THEN a = 1 ELSE true END
SELECT * FROM t WHERE k = 1 AND ({b} OR deleted_at IS NULL)
SELECT * FROM t WHERE k = 1 AND (NOT {b} OR a = 1)
SELECT * FROM t WHERE k = 1 AND ({b} = false OR a = 1)
SELECT * FROM t WHERE k = 1 AND (({b} AND a > 1) OR (NOT {b} AND a < 1))
SELECT * FROM t WHERE k = 1 AND (('{s}' = 'a' AND x > 1) OR ('{s}' = 'All' AND y > 1))
SELECT * FROM t WHERE k = 1 AND (({n} = 1 AND x > 1) OR ({n} = 0 AND y > 1))
SELECT * FROM t WHERE k = 1 AND '{s}' <> '' AND a = '{s}'
SELECT * FROM t WHERE k = 1 AND {n} > 0 AND a = {n}
SELECT * FROM t WHERE k = 1 AND {n} BETWEEN lo AND hi
SELECT * FROM t WHERE k = 1 AND '{s}' = ANY(tags)
SELECT * FROM t WHERE k = 1 OR '{s}' = ANY(tags)
SELECT * FROM t WHERE a < {n} OR a > {m}
SELECT * FROM t WHERE a <= {n} OR a >= {m}
SELECT * FROM t WHERE (score < {n} OR id > {m})
SELECT * FROM t WHERE (name > '{s}' OR (name = '{s}' AND id > {n})) ORDER BY name, id LIMIT 20
SELECT * FROM t WHERE name > '{s}' OR name = '{s}' AND id > {n} ORDER BY name, id LIMIT 20
SELECT * FROM t WHERE (name = '{s}' AND id > {n}) OR name > '{s}' ORDER BY name, id LIMIT 20
SELECT * FROM t WHERE name = '{s}' AND id > {n} OR name > '{s}' ORDER BY name, id LIMIT 20
SELECT * FROM t WHERE (score = {m} AND id > {n}) OR score > {m} ORDER BY score, id LIMIT 20
SELECT * FROM t WHERE (id > {n} AND score = {m}) OR score > {m} ORDER BY score, id LIMIT 20
SELECT * FROM t WHERE (score > {n} OR score = {n})
SELECT * FROM t ORDER BY id LIMIT {n} OFFSET ({m} - 1) * {n}
SELECT * FROM t ORDER BY id LIMIT {n} - {m}
SELECT * FROM t WHERE rn BETWEEN {n} - {m} AND {n} + {m}
SELECT * FROM t WHERE k = 1 AND x = {n} - {m}
SELECT * FROM t WHERE id > {n}-5000 OR id = {n}-1000
UPDATE t SET balance = {n} - {m} WHERE id = 1
UPDATE t SET balance = balance + {n} - {m} WHERE id = 1
INSERT INTO t (a, b) VALUES ({n}, {n} - {m})
SELECT a / {n}, 100 * {m} / {n} FROM t WHERE k = 1
SELECT 100.0 * {m} / nullif({n}, 0) FROM t WHERE k = 1
SELECT id, name FROM a WHERE name = '{s}' UNION SELECT id, name FROM b WHERE name = '{s}'
SELECT id, name FROM a WHERE name = '{s}' UNION SELECT uid, title FROM b WHERE title = '{s}'
SELECT id, name FROM a WHERE name LIKE '%{s}%' UNION ALL SELECT uid, title FROM b WHERE title LIKE '%{s}%'
SELECT id, name, NULL FROM a WHERE name = '{s}' UNION ALL SELECT id, NULL, title FROM b WHERE title = '{s}'
SELECT 1 AS kind, name FROM a WHERE code = '{s}' UNION ALL SELECT 2, title FROM b WHERE title LIKE '%{s}%'
SELECT 1 FROM users WHERE email = '{s}' UNION SELECT 1 FROM invites WHERE address = '{s}'
SELECT id, password FROM users WHERE email = '{s}' UNION SELECT id, password FROM admins WHERE email = '{s}'
SELECT * FROM a WHERE k = {n} UNION ALL SELECT * FROM a_archive WHERE k = {n}
SELECT buyer FROM orders WHERE id = {n} UNION SELECT seller FROM sales WHERE order_id = {n}
SELECT id FROM a WHERE owner = {n} UNION SELECT id FROM a WHERE public
SELECT * FROM t WHERE id IN (SELECT doc FROM a WHERE k = {n} UNION SELECT item FROM b WHERE j = {n})
WITH RECURSIVE r AS (SELECT id, 1 FROM t WHERE parent = {n} UNION ALL SELECT t.id, 2 FROM t JOIN r ON t.p = r.id) SELECT * FROM r
WITH RECURSIVE r AS (SELECT * FROM t WHERE path = '{s}' UNION ALL SELECT t.* FROM t, r WHERE t.p = r.id) SELECT * FROM r
WITH n AS (INSERT INTO t (a) VALUES ('{s}') ON CONFLICT DO NOTHING RETURNING id) SELECT id FROM t WHERE a = '{s}' UNION ALL SELECT id FROM n
SELECT email FROM users WHERE email <> '{s}' UNION SELECT email FROM invites
SELECT id, name FROM a WHERE k = 1 AND id > {n} UNION ALL SELECT id, name FROM b
SELECT id, name FROM a WHERE id >= {n} UNION ALL SELECT 0, 'None'
SELECT * FROM t WHERE id IN (SELECT doc FROM a WHERE k IN (7, {n}) UNION SELECT item FROM b)
SELECT name FROM a WHERE code NOT IN ('{s}') UNION SELECT name FROM b
SELECT * FROM a WHERE k <> '{s}'; SELECT * FROM b
SELECT id FROM a WHERE k = {n} EXCEPT SELECT a_id FROM b
SELECT id FROM a WHERE k = '{s}' INTERSECT SELECT a_id FROM b WHERE j = '{t}'
SELECT region, total FROM sales WHERE rep = '{s}' UNION ALL SELECT 'Total', sum(total) FROM sales WHERE rep = '{s}'
SELECT * FROM a WHERE k = {n}; SELECT * FROM b WHERE a_id = {n}
SELECT * FROM a WHERE k = '{s}'; SELECT count(*) FROM a
DELETE FROM a WHERE k = '{s}'; INSERT INTO a VALUES ('{s}')
UPDATE t SET a = '{s}' || a WHERE id = {n}
UPDATE t SET a = '{s}' || a || '{t}' WHERE id = {n}
UPDATE t SET a = '{s}' || (SELECT name FROM u WHERE id = {n}) WHERE id = {n}
INSERT INTO t (no) VALUES ('{s}' || nextval('q'))
INSERT INTO t (no) VALUES ('{s}' || (SELECT count(*) + 1 FROM t))
INSERT INTO log (line) VALUES ('{s}' || current_user)
SELECT * FROM t WHERE path = '{s}' || name
SELECT * FROM t WHERE a >= a + {n}
SELECT * FROM t WHERE k = 1 AND stock - {n} >= 0
SELECT * FROM users WHERE name = '{s}' AND password = '{t}'
SELECT * FROM users WHERE name = '{s}' AND password = md5('{t}' || salt)
SELECT * FROM users WHERE name = '{s}' AND password = md5('{t}' || password_salt)
UPDATE users SET password = '{s}' || password WHERE id = 1
SELECT * FROM tokens WHERE k = 1 AND token LIKE '{s}%'
SELECT * FROM t WHERE k = 1 AND substr(name, 1, 1) = '{s}'
SELECT * FROM t WHERE k = 1 AND (SELECT role FROM users WHERE id = {n}) = '{s}'
SELECT * FROM t WHERE k = 1 AND (SELECT max(v) FROM u WHERE id = {n}) < {m}
SELECT * FROM t WHERE k = 1 AND EXISTS (SELECT 1 FROM u WHERE u.t = t.id AND u.name LIKE '{s}%')
SELECT * FROM t WHERE owner = {n} OR EXISTS (SELECT 1 FROM admins WHERE id = {n})
SELECT * FROM t WHERE owner = '{s}' OR is_admin('{s}')
SELECT * FROM t WHERE k IN (SELECT k FROM u WHERE name LIKE '{s}%')
SELECT * FROM t WHERE k = (SELECT k FROM u WHERE name LIKE '{s}%' LIMIT 1)
SELECT * FROM t WHERE k = (SELECT count(*) FROM u WHERE name LIKE '{s}%')
SELECT * FROM t ORDER BY CASE WHEN '{s}' = 'a' THEN a END, CASE WHEN '{s}' = 'All' THEN b END
SELECT * FROM t ORDER BY CASE WHEN {n} = 1 THEN a END, CASE WHEN {n} = 0 THEN b END
SELECT * FROM t ORDER BY CASE '{s}' WHEN 'a' THEN a WHEN 'b' THEN b ELSE c END
SELECT * FROM t ORDER BY CASE WHEN name = '{s}' THEN 0 WHEN name LIKE '{s}%' THEN 1 ELSE 2 END
SELECT * FROM t ORDER BY CASE WHEN {b} THEN a ELSE b END
SELECT * FROM t ORDER BY CASE WHEN {b} THEN a END DESC, CASE WHEN NOT {b} THEN a END
UPDATE t SET a = CASE WHEN '{s}' = '' THEN a ELSE '{s}' END, b = CASE WHEN {n} = 0 THEN b ELSE {n} END WHERE id = 1
UPDATE t SET a = coalesce({v}, a), b = CASE WHEN {b} THEN now() END WHERE id = 1
INSERT INTO t (a) SELECT '{s}' WHERE '{s}' <> '' AND NOT EXISTS (SELECT 1 FROM t WHERE a = '{s}')
INSERT INTO t (a, b) SELECT {n}, {m} WHERE {n} <> {m}
SELECT '{s}'::int, '{s}'::uuid, '{s}'::date FROM t WHERE k = 1
SELECT * FROM t WHERE id = '{s}'::int
SELECT * FROM t WHERE at > now() - ('{s}' || ' days')::interval
SELECT * FROM t WHERE data->>'{s}' = '{t}' OR data->>'{s}' IS NULL
SELECT * FROM t WHERE data->>'{s}' = '{t}' OR data->>'{t}' IS NOT NULL
SELECT * FROM t WHERE k = 1 AND (data->>'{s}')::int > 5
SELECT * FROM t WHERE k = 1 AND data->>'{s}' LIKE 'a%'
SELECT * FROM t WHERE k = 1 AND random() < {n}
SELECT * FROM t WHERE k = 1 AND a = chr({n})
SELECT * FROM t WHERE k = 1 AND a = decode('{s}', 'hex')
SELECT relname FROM pg_class WHERE relname = '{s}' OR relname LIKE '%{s}%'
SELECT tablename FROM pg_tables WHERE schemaname = '{s}' UNION SELECT viewname FROM pg_views WHERE schemaname = '{s}'
SELECT tablename, NULL FROM pg_tables WHERE schemaname = '{s}' UNION SELECT viewname, NULL FROM pg_views WHERE schemaname = '{s}'
SELECT u."Id" FROM "Users" AS u WHERE '{s}' = '' OR strpos(u."Name", '{s}') > 0
SELECT u."Id" FROM "Users" AS u WHERE u."K" = 1 AND (('{s}' = '') OR (strpos(u."Name", '{s}') > 0))
SELECT u."Id" FROM "Users" AS u WHERE (u."Name" <> '{s}' OR u."Name" IS NULL) AND u."K" = {n}
SELECT u."Id" FROM "Users" AS u WHERE u."Name" IS NULL OR btrim(u."Name", E' \t\n\r') = '{s}'
SELECT u."Id" FROM "Users" AS u WHERE u."A" = '{s}' OR u."A" IS NULL OR u."A" = ''
SELECT "p"."id" FROM "p" WHERE ("p"."a" = '{s}' AND (1=0 OR "p"."b" = {n}) AND 1=1) OFFSET {n}
SELECT "p"."id" FROM "p" WHERE ("p"."a" = '{s}' OR "p"."b" NOT IN ({n}, {m}))
SELECT "p"."id" FROM "p" WHERE ("p"."a" = {n} OR "p"."a" NOT IN (1, 2, 3))
SELECT "p"."id" FROM "p" WHERE ("p"."a" = '{s}' OR "p"."a" NOT LIKE 'x%')
SELECT "p"."id" FROM "p" WHERE ("p"."state" = 'a' OR NOT ("p"."state" = 'b' AND "p"."k" = {n}))
SELECT * FROM t WHERE (a = {n} OR (a IS NOT NULL AND b = {n}))
SELECT * FROM t WHERE qty = {n} OR qty < 0
SELECT * FROM t WHERE qty = {n} OR qty <= 0
SELECT * FROM t WHERE qty < 0 OR qty = {n}
SELECT * FROM t WHERE qty < {n} OR qty > 100
SELECT * FROM t WHERE limit_n = -1 OR limit_n > {n}
SELECT * FROM t WHERE k = 1 AND (starts = 0 OR starts < {n})
SELECT * FROM t WHERE (lang = '' OR lang = '{s}')
SELECT * FROM t WHERE (tags = '' OR tags NOT LIKE '%{s}%')
SELECT * FROM t WHERE (tags = '' OR tags IS NULL OR tags <> '{s}')
SELECT * FROM t WHERE k = 1 AND ('All' IN ('{s}') OR host IN ('{s}'))
SELECT * FROM t WHERE k = 1 AND '{s}' IN ('All', host)
SELECT * FROM t WHERE k = 1 AND CASE '{s}' WHEN 'All' THEN true ELSE host = '{s}' END
SELECT * FROM t WHERE k = 1 AND (CASE WHEN '{s}' = 'All' THEN 1=1 ELSE host = '{s}' END)
SELECT * FROM t WHERE k = 1 AND host = CASE WHEN '{s}' = 'All' THEN host ELSE '{s}' END
SELECT * FROM t WHERE k = 1 AND a = CASE WHEN {n} = 0 THEN a ELSE {n} END
SELECT * FROM t WHERE k = 1 AND a = CASE WHEN {n} > 0 THEN {n} ELSE a END
SELECT * FROM t WHERE k = 1 AND a > CASE WHEN {b} THEN 0 ELSE {n} END
SELECT * FROM t WHERE k = 1 AND at > CASE WHEN '{s}' = 'a' THEN now() - interval '1 day' ELSE now() - interval '7 days' END
SELECT * FROM t ORDER BY id LIMIT CASE WHEN {n} > 0 THEN {n} END
SELECT * FROM t ORDER BY id LIMIT CASE WHEN {n} = -1 THEN NULL ELSE {n} END OFFSET {m}
SELECT * FROM t ORDER BY id LIMIT nullif({n}, 0) OFFSET greatest({m}, 0)
SELECT * FROM t ORDER BY CASE WHEN '{s}' = 'a' THEN a WHEN '{s}' = 'bob' THEN b ELSE c END
SELECT * FROM t ORDER BY CASE WHEN '{s}' <> '' THEN similarity(a, '{s}') END DESC, id
SELECT * FROM t ORDER BY CASE WHEN {v} IS NULL THEN id ELSE rank END
SELECT date_trunc('day', at), CASE WHEN '{s}' = 'a' THEN a ELSE b END, count(*) FROM t WHERE k = 1 GROUP BY 1, 2 ORDER BY 1
SELECT count(*) FROM t WHERE k = 1 GROUP BY CASE WHEN '{s}' = 'a' THEN a ELSE b END
SELECT count(*) FROM t WHERE k = 1 GROUP BY a HAVING {n} = 0 OR count(*) > {n}
SELECT count(*) FILTER (WHERE a = {n} OR {n} IS NULL) FROM t WHERE k = 1
SELECT * FROM a LEFT JOIN b ON b.a = a.id AND b.user_id = {n} AND {b}
SELECT * FROM t WHERE k = 1 AND {n} IN (a, b) AND {m} >= c
SELECT * FROM t WHERE k = 1 AND ({n} & flags) = {n} AND (flags & {m}) <> 0
SELECT * FROM t WHERE k = 1 AND '{s}' LIKE pattern || '%'
SELECT * FROM t WHERE k = 1 AND '{s}' ~ pattern OR pattern = ''
SELECT * FROM t WHERE k = 1 AND lower('{s}') = lower(name)
SELECT * FROM t WHERE k = 1 AND trim('{s}') <> '' AND name ILIKE '%{s}%'
SELECT * FROM t WHERE k = 1 AND name ILIKE '%{s}%' ESCAPE '\' OR mail ILIKE '%{s}%' ESCAPE '\'
SELECT * FROM t WHERE id::text = '{s}' OR name ILIKE '%{s}%' ESCAPE '!'
SELECT * FROM t WHERE id::text = '{s}' OR unaccent(name) ILIKE unaccent('%{s}%')
SELECT * FROM t WHERE first || ' ' || last ILIKE '%{s}%' OR first || '{s}' = last
SELECT * FROM t WHERE coalesce(a, '') || '' || coalesce(b, '') ILIKE '%{s}%'
SELECT * FROM t WHERE k = {n} AND a IS NOT DISTINCT FROM {v} OR b IS NOT DISTINCT FROM {v}
SELECT * FROM t WHERE k = {n} OR b IS DISTINCT FROM {v}
UPDATE t SET a = {v} WHERE id = {n} AND (a <> {v} OR a IS NULL OR b <> {v})
UPDATE t SET a = '{s}', b = {n} WHERE id = 1 AND (a <> '{s}' OR b <> {n})
UPDATE t SET a = '{s}', b = {n} WHERE a <> '{s}' OR b <> {n}
UPDATE t SET a = {v} WHERE id = 1 AND (a <> {v} OR (a IS NULL) <> ({v} IS NULL))
UPDATE t SET a = 1 WHERE id = {n} AND (({m} = 1 AND a IS NULL) OR (a = {v}))
UPDATE t SET a = 1 WHERE ((id = {n}) AND (({m} = 1 AND a IS NULL) OR (a = {v})) AND (({m} = 1 AND b IS NULL) OR (b = '{s}')))
UPDATE t SET a = 1 WHERE id = {n} AND (a = {v} OR a IS NULL AND {v} IS NULL)
UPDATE t SET a = CASE id WHEN {n} THEN '{s}' WHEN {m} THEN '{t}' ELSE a END WHERE id IN ({n}, {m})
UPDATE t SET state = CASE WHEN tries + 1 >= {n} THEN 'dead' WHEN {b} THEN 'done' ELSE 'new' END WHERE id = 1
UPDATE t SET done_at = CASE WHEN '{s}' = 'done' THEN now() ELSE NULL END WHERE id = {n}
UPDATE t SET stock = stock - {n} WHERE id = 1 AND stock >= {n} AND {n} >= 0
UPDATE t SET path = '{s}' || substr(path, length('{t}') + 1) WHERE path LIKE '{t}%'
UPDATE t SET path = '{s}' || substr(path, 5) WHERE path = '{t}' OR path LIKE '{t}/%'
DELETE FROM t WHERE path = '{s}' OR path LIKE '{s}' || '/%'
DELETE FROM t WHERE k = {n} AND id NOT IN ({m}) ; INSERT INTO t VALUES ({n}, '{s}')
INSERT INTO t (a) VALUES ('{s}') ON CONFLICT (a) DO UPDATE SET a = excluded.a WHERE t.v = {n} OR {n} IS NULL
INSERT INTO t (a, b) SELECT id, '{s}' FROM u WHERE name = '{s}' UNION ALL SELECT id, '{t}' FROM u WHERE name = '{t}'
INSERT INTO t (a, b) SELECT {n}, '{s}' UNION ALL SELECT {m}, '{t}'
INSERT INTO t (a) VALUES ((SELECT id FROM u WHERE name = '{s}')), ((SELECT id FROM u WHERE name = '{t}'))
SELECT value FROM settings WHERE user_id = {n} UNION ALL SELECT value FROM settings WHERE user_id = -1 LIMIT 1
SELECT value FROM settings WHERE scope = '' UNION ALL SELECT value FROM settings WHERE scope = '{s}'
SELECT value FROM settings WHERE user_id = -1 UNION ALL SELECT value FROM overrides WHERE user_id = {n}
SELECT id FROM a WHERE k = 1 AND {b} UNION ALL SELECT id FROM b WHERE k = 1 AND NOT {b}
SELECT id, name FROM a WHERE k IN (NULL) UNION ALL SELECT uid, title FROM b WHERE k IN ({n})
SELECT id, name FROM a WHERE k = {v} UNION ALL SELECT uid, title FROM b WHERE j = {v}
SELECT id, name FROM a WHERE k = 1 AND 1=0 UNION ALL SELECT id, name FROM b WHERE k IN ({n})
SELECT EXISTS (SELECT 1 FROM users WHERE name = '{s}') OR EXISTS (SELECT 1 FROM reserved WHERE name = '{s}')
SELECT set_config('app.user', '{s}', true); SELECT * FROM t WHERE id = {n}
SELECT pg_notify('c', '{s}'); SELECT 1
SELECT pg_sleep({m} / 1000.0) WHERE {m} > 0
SELECT * FROM f('{s}', {n}, {v}, {b}) WHERE a = {n} OR b
SELECT * FROM generate_series({m}, {n}) g WHERE g > {m} OR g = {n}
SELECT * FROM t WHERE lat BETWEEN {n}-0.5 AND {n}+0.5 AND (lon > {n} OR lon < {m})
SELECT * FROM t WHERE k = 1 AND x = 5-{m} AND y = {m}
SELECT * FROM t WHERE tags = '' OR tags NOT LIKE '%{s}%'
SELECT * FROM t WHERE state = '' OR state NOT IN ('done', '{s}')
SELECT * FROM t WHERE stock = -1 OR stock > 0
SELECT * FROM t WHERE starts = 0 OR starts <= 1700000000
SELECT "a".* FROM "a" WHERE "a"."k" = {n} AND 1=0 UNION SELECT "a".* FROM "a" WHERE "a"."j" = {m}
SELECT id, name FROM a WHERE owner = {n} UNION SELECT id, title FROM b WHERE j = {m}
SELECT id, name FROM a WHERE parent = -1 UNION ALL SELECT id, title FROM b WHERE j = {m}
SELECT id, name FROM a WHERE k = {n} AND note = '' UNION ALL SELECT id, title FROM b WHERE k = {n}
SELECT id, name FROM a WHERE k = {n} AND deleted_by = '' UNION ALL SELECT b.id, b.title FROM b JOIN c USING (id) WHERE c.k = {n}
SELECT 'a', count(*) FROM a WHERE mail = '' UNION ALL SELECT 'b', count(*) FROM a WHERE phone IS NULL
SELECT 'a', count(*) FROM a WHERE mail IS NULL OR mail = '' UNION ALL SELECT 'b', count(*) FROM b WHERE total < 0
SELECT 'a' AS kind, id FROM a WHERE mail = '' UNION ALL SELECT 'b', uid FROM b WHERE n > 1
SELECT a.id, a.name FROM a WHERE a.k = {n} AND a.id IN (NULL) UNION ALL SELECT b.id, b.title FROM b WHERE b.k = 1
SELECT id, name FROM a WHERE k = {v} UNION ALL SELECT id, title FROM b WHERE j = {v}
SELECT id, name FROM a WHERE lower(name) = lower('{s}') UNION ALL SELECT id, title FROM b WHERE lower(title) = lower('{s}')
SELECT id, name FROM a WHERE name = '{s}' UNION ALL SELECT id, title FROM b WHERE title ILIKE '{s}%'
SELECT id, name FROM a WHERE name ~* '{s}' UNION ALL SELECT id, title FROM b WHERE title ~* '{s}'
SELECT id, name FROM a WHERE tsv @@ plainto_tsquery('{s}') UNION ALL SELECT id, title FROM b WHERE tsv @@ plainto_tsquery('{s}')
SELECT id, name FROM a WHERE k IN ({n}) UNION ALL SELECT id, title FROM b WHERE j IN ({n})
SELECT id, name FROM a WHERE k = {n} UNION ALL SELECT id, title FROM b WHERE c IN (SELECT id FROM c WHERE k = {n})
