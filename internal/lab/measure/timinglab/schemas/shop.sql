-- Narrow rows, skewed foreign keys, most of them indexed.
SELECT setseed(0.1);
CREATE TYPE order_status AS ENUM ('open', 'paid', 'sent', 'returned');
CREATE TABLE regions AS SELECT n AS id, 'region ' || n AS name FROM generate_series(1, 40) n;
CREATE TABLE customers AS
SELECT n AS id, 1 + floor(40 * random() ^ 2)::int AS region_id, initcap(left(md5(n::text), 12)) AS name,
       left(md5(n::text), 8) || '@example.org' AS email, date '2015-01-01' + (random() * 3000)::int AS joined
FROM generate_series(1, 60000) n;
CREATE TABLE products AS
SELECT n AS id, md5(n::text) AS title, 'category ' || floor(60 * random() ^ 2) AS category, round((500 * random() ^ 3)::numeric, 2) AS price
FROM generate_series(1, 8000) n;
CREATE TABLE orders AS
SELECT n AS id, 1 + floor(60000 * random() ^ 2)::int AS customer_id, timestamp '2020-01-01' + n * interval '5 minutes' AS placed,
       (enum_range(NULL::order_status))[1 + floor(4 * random() ^ 2)::int] AS status, round((900 * random())::numeric, 2) AS total
FROM generate_series(1, 300000) n;
CREATE TABLE items AS
SELECT n AS id, 1 + (n - 1) / 3 AS order_id, 1 + floor(8000 * random() ^ 3)::int AS product_id, 1 + floor(9 * random() ^ 2)::int AS quantity,
       round((200 * random())::numeric, 2) AS amount
FROM generate_series(1, 900000) n;
CREATE TABLE reviews AS
SELECT n AS id, 1 + floor(8000 * random() ^ 2)::int AS product_id, 1 + floor(60000 * random())::int AS customer_id,
       1 + floor(5 * random())::int AS stars, repeat(md5(n::text) || ' ', 1 + n % 8) AS body
FROM generate_series(1, 80000) n;
ALTER TABLE regions ADD PRIMARY KEY (id);
ALTER TABLE customers ADD PRIMARY KEY (id), ADD FOREIGN KEY (region_id) REFERENCES regions;
ALTER TABLE products ADD PRIMARY KEY (id);
ALTER TABLE orders ADD PRIMARY KEY (id), ADD FOREIGN KEY (customer_id) REFERENCES customers;
ALTER TABLE items ADD PRIMARY KEY (id), ADD FOREIGN KEY (order_id) REFERENCES orders, ADD FOREIGN KEY (product_id) REFERENCES products;
ALTER TABLE reviews ADD PRIMARY KEY (id), ADD FOREIGN KEY (product_id) REFERENCES products, ADD FOREIGN KEY (customer_id) REFERENCES customers;
CREATE INDEX ON orders (customer_id);
CREATE INDEX ON orders (placed);
CREATE INDEX ON items (order_id);
CREATE INDEX ON items (product_id);
CREATE INDEX ON reviews (product_id);
