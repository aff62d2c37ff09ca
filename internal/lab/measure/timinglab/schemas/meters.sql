-- One large partitioned table of numbers, with few indexes.
SELECT setseed(0.2);
CREATE TABLE sites AS SELECT n AS id, 'site ' || md5(n::text) AS name, 'zone ' || n % 12 AS zone FROM generate_series(1, 300) n;
CREATE TABLE meters AS
SELECT n AS id, 1 + floor(300 * random())::int AS site_id, md5(n::text)::uuid AS serial, 'model ' || n % 25 AS model, random() < 0.9 AS active
FROM generate_series(1, 12000) n;
CREATE TABLE readings (meter_id int, taken timestamptz, volts float8, watts float8, quality smallint) PARTITION BY RANGE (taken);
CREATE TABLE readings_1 PARTITION OF readings FOR VALUES FROM (MINVALUE) TO ('2024-03-01');
CREATE TABLE readings_2 PARTITION OF readings FOR VALUES FROM ('2024-03-01') TO ('2024-05-01');
CREATE TABLE readings_3 PARTITION OF readings FOR VALUES FROM ('2024-05-01') TO (MAXVALUE);
INSERT INTO readings
SELECT 1 + floor(12000 * random())::int, timestamptz '2024-01-01' + n * interval '10 seconds', 220 + 20 * random(), 5000 * random() ^ 3, floor(4 * random() ^ 4)
FROM generate_series(1, 1600000) n;
CREATE TABLE alarms AS
SELECT n::bigint AS id, 1 + floor(12000 * random() ^ 3)::int AS meter_id, timestamptz '2024-01-01' + random() * interval '180 days' AS raised,
       floor(6 * random())::int AS level, 'fault ' || md5(n::text) AS message
FROM generate_series(1, 150000) n;
ALTER TABLE sites ADD PRIMARY KEY (id);
ALTER TABLE meters ADD PRIMARY KEY (id), ADD FOREIGN KEY (site_id) REFERENCES sites;
ALTER TABLE readings ADD FOREIGN KEY (meter_id) REFERENCES meters;
ALTER TABLE alarms ADD PRIMARY KEY (id), ADD FOREIGN KEY (meter_id) REFERENCES meters;
CREATE INDEX ON readings (meter_id, taken);
