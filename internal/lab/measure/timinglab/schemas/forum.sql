-- Small tables of wide text, and many-to-many links.
SELECT setseed(0.3);
CREATE TABLE members AS
SELECT n AS id, left(md5(n::text), 10) AS handle, floor(5000 * random() ^ 5)::int AS karma, 'country ' || floor(80 * random() ^ 2) AS country,
       repeat(md5(n::text) || ' ', n % 10) AS about
FROM generate_series(1, 15000) n;
CREATE TABLE tags AS SELECT n AS id, left(md5(n::text), 6) AS label FROM generate_series(1, 700) n;
CREATE TABLE posts AS
SELECT n AS id, 1 + floor(15000 * random() ^ 3)::int AS author_id, md5(n::text) AS title, repeat(md5(random()::text) || ' ', 2 + n % 25) AS body,
       date '2018-01-01' + n / 30 AS written, floor(20000 * random() ^ 6)::int AS views, random() < 0.1 AS closed
FROM generate_series(1, 70000) n;
CREATE TABLE replies AS
SELECT n AS id, 1 + floor(70000 * random() ^ 2)::int AS post_id, 1 + floor(15000 * random() ^ 2)::int AS author_id,
       repeat(md5(n::text) || ' ', 1 + n % 5) AS body, floor(40 * random() ^ 4)::int AS score
FROM generate_series(1, 220000) n;
CREATE TABLE post_tags AS SELECT DISTINCT 1 + n / 2 AS post_id, 1 + floor(700 * random() ^ 3)::int AS tag_id FROM generate_series(1, 139000) n;
ALTER TABLE members ADD PRIMARY KEY (id), ADD UNIQUE (handle);
ALTER TABLE tags ADD PRIMARY KEY (id);
ALTER TABLE posts ADD PRIMARY KEY (id), ADD FOREIGN KEY (author_id) REFERENCES members;
ALTER TABLE replies ADD PRIMARY KEY (id), ADD FOREIGN KEY (post_id) REFERENCES posts, ADD FOREIGN KEY (author_id) REFERENCES members;
ALTER TABLE post_tags ADD PRIMARY KEY (post_id, tag_id), ADD FOREIGN KEY (post_id) REFERENCES posts, ADD FOREIGN KEY (tag_id) REFERENCES tags;
CREATE INDEX ON posts (author_id);
CREATE INDEX ON replies (post_id);
CREATE INDEX ON replies (author_id);
