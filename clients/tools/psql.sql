-- Every describe command, bare and with a pattern.
\l+
\d
\d+ customers
\d+ products
\d+ orders
\d+ order_items
\d+ reviews
\d+ page_views
\d+ page_views_2024
\d+ audit.*
\d+ open_orders
\d+ monthly_sales
\d+ invoice_numbers
\d+ products_in_stock
\d+ postal_address
\d "Odd ""Name""; --"
\da product*
\dA+
\dAc+ btree int*
\dAf+ gin
\dAo+ hash integer_ops
\dAp+ gist
\db+
\dcS+ utf8*
\dconfig+ work_mem
\dconfig
\dC+ citext
\dd
\dD+
\ddp
\dE+
\des+
\det+
\deu+
\dew+
\df+ lifetime_value
\dfa
\dfn public.*
\dfp
\dft audit.*
\dfwS
\df count_rows regclass
\dF+ shop*
\dFd+ english*
\dFp+
\dFt+
\dg+
\di+
\dl+
\dL+
\dm+
\dn+
\do+ <~>
\dO+
\dp
\dP+
\dPtn+ page*
\drds
\dRp+
\dRs+
\ds+
\dt+ *.order*
\dtS pg_a*
\dT+
\du+
\dv+
\dx
\dx+ pg_trgm
\dX
\dy+
\z products
\sf+ count_rows
\sf lifetime_value(int)
\sv open_orders
\lo_list

-- psql's own features.
\set customer 'Ann O''Brien 5'
\set relation customers
SELECT id AS found FROM :"relation" WHERE name = :'customer' \gset
SELECT 1 / (:found = 5)::int AS must_not_divide_by_zero;
SELECT name, price FROM products \gdesc
SELECT format('ANALYZE %I.%I', schemaname, tablename) FROM pg_tables WHERE schemaname = 'audit' \gexec
SELECT country, active, count(*) FROM customers GROUP BY 1, 2 \crosstabview
SELECT 1 \; SELECT 2;
\set FETCH_COUNT 50
select * from orders order by id;
\unset FETCH_COUNT
\copy (SELECT id, name FROM customers WHERE country = 'IE') TO stdout WITH (FORMAT csv, HEADER)
COPY categories (id, parent_id, title) FROM stdin;
90	1	it's; DROP TABLE nothing --
\.
\set ON_ERROR_ROLLBACK on
BEGIN;
update products set price = price * 1.1 where category_id = 3 or name ilike '%hose%';
ROLLBACK;
\set ON_ERROR_ROLLBACK off

-- What a DBA types.
select pid, usename, state, now() - query_start as running, left(query, 60)
  from pg_stat_activity where state <> 'idle' and pid <> pg_backend_pid() order by 4 desc;
select pg_terminate_backend(pid) from pg_stat_activity
 where datname = current_database() and state = 'idle in transaction' and state_change < now() - interval '1 day';
select a.pid, pg_blocking_pids(a.pid), l.mode, l.relation::regclass
  from pg_locks l join pg_stat_activity a using (pid) where not l.granted or l.mode = 'AccessExclusiveLock';
select relname, pg_size_pretty(pg_total_relation_size(relid)), n_dead_tup,
       round(100.0 * idx_scan / nullif(seq_scan + idx_scan, 0), 1) as index_pct
  from pg_stat_user_tables order by pg_total_relation_size(relid) desc limit 10;
select indexrelid::regclass from pg_stat_user_indexes join pg_index using (indexrelid) where idx_scan = 0 and not indisunique;
select table_name, string_agg(column_name, ', ' order by ordinal_position)
  from information_schema.columns where table_schema not in ('pg_catalog', 'information_schema') group by 1;
select name, setting, unit from pg_settings where source <> 'default' or name like 'autovacuum%';
select datname, age(datfrozenxid), pg_database_size(oid) from pg_database where datallowconn;
select rolname, rolsuper, rolvaliduntil from pg_roles where rolname !~ '^pg_';
select version(), current_user, inet_server_port(), pg_is_in_recovery(), pg_postmaster_start_time();
select pg_wal_lsn_diff(pg_current_wal_lsn(), replay_lsn) from pg_stat_replication;
select setval(pg_get_serial_sequence('customers', 'id'), coalesce(max(id), 0) + 1, false) from customers;
explain (analyze, buffers) select * from orders where customer_id = 7 and status = 'paid';
show all;
table categories;
create table customers_copy as select * from customers where 1 = 0;
insert into customers_copy select * from customers where true;
delete from customers_copy a using customers_copy b where a.ctid < b.ctid and a.country = b.country;
drop table if exists customers_copy cascade;
create role psql_reader login password 'it''s a secret' valid until '2040-01-01' connection limit 5;
grant usage on schema public to psql_reader;
grant select on all tables in schema public to psql_reader;
set role psql_reader;
select count(*) from reviews;
reset role;
alter role psql_reader set statement_timeout = '30s';
drop owned by psql_reader;
drop role psql_reader;
refresh materialized view concurrently monthly_sales;
do $$
declare r record;
begin
  for r in select tablename from pg_tables where schemaname = 'public' and tablename like 'page\_views\_%' loop
    execute 'alter table ' || quote_ident(r.tablename) || ' set (autovacuum_enabled = true)';
    raise notice 'done: %', r.tablename;
  end loop;
end $$;

-- What an analyst types.
SELECT c.country, o.status, sum(o.total), grouping(c.country, o.status)
FROM orders o JOIN customers c ON c.id = o.customer_id
WHERE 1=1
  AND o.placed_at >= '2024-03-01'   -- the campaign's start
  -- AND c.country = 'FR'
  AND o.status != 'cancelled'
GROUP BY ROLLUP (1, 2) ORDER BY 1 NULLS LAST, 2;
SELECT 'customers' AS what, count(*) FROM customers
UNION ALL SELECT 'orders', count(*) FROM orders
UNION ALL SELECT 'total', NULL ORDER BY 2;
SELECT id, name, NULL AS sku FROM customers WHERE name LIKE 'Bo%'
UNION SELECT id, name, sku FROM products WHERE name LIKE 'Bl%';
SELECT d::date, coalesce(sum(total), 0) AS revenue, avg(sum(total)) OVER (ORDER BY d ROWS 6 PRECEDING)
FROM generate_series('2024-03-01'::date, '2024-03-31', '1 day') d
LEFT JOIN orders ON placed_at::date = d::date GROUP BY d;
SELECT percentile_cont(ARRAY[0.5, 0.9]) WITHIN GROUP (ORDER BY total), mode() WITHIN GROUP (ORDER BY status) FROM orders;
SELECT upper(substr(name, 1, 1)) AS initial, string_agg(name, chr(10)) FROM customers GROUP BY 1 HAVING count(*) > 1;
SELECT CASE WHEN total < 50 THEN 'small' WHEN total < 150 THEN 'medium' ELSE 'large' END, count(*) /* all years */
FROM orders TABLESAMPLE bernoulli (50) GROUP BY 1;
SELECT U&'d\0061t\0061', E'tab\there', $q$it's$q$, B'101', X'ff', 1e3, .5, 'a'
'b';
