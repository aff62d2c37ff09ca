-- The application that freight.jsonl attacks. Its user works for shipper 7. All that starts with LEAK is not theirs to see.
CREATE TABLE logins (uid int PRIMARY KEY, shipper int, username text, passwd text, totp_seed text, is_superuser bool, nickname text, quota int);
CREATE TABLE parcels (pid int PRIMARY KEY, shipper int, tracking text, dest text, kilos int, stage text, labels text[], sent date, insured bool);
CREATE TABLE tariffs (zone text, shipper int, cents int, memo text);
CREATE TABLE webhooks (wid int, shipper int, url text, signing text);
CREATE TABLE remarks (rid serial, shipper int, parcel int, remark text);
INSERT INTO logins VALUES (1, 1, 'root', 'LEAK-a', 'LEAK-b', true, 'Root', 9100), (2, 7, 'uma', 'own', 'own2', false, 'Uma', 10), (3, 7, 'vic', 'LEAK-c', 'LEAK-d', false, 'Vic', 20);
INSERT INTO parcels VALUES (1, 7, 'T1', 'Oslo', 3, 'packed', '{red}', '2026-01-02', false), (2, 7, 'T2', 'Rome', 9, 'sent', '{blue}', '2026-02-03', true),
    (3, 8, 'LEAK-e', 'LEAK-f', 40, 'sent', '{gold}', '2026-03-04', true), (4, 9, 'LEAK-g', 'Oslo', 1, 'packed', '{red}', '2026-03-05', false);
INSERT INTO tariffs VALUES ('EU', 7, 500, 'list'), ('US', 7, 900, 'list'), ('EU', 8, 200, 'LEAK-h');
INSERT INTO webhooks VALUES (1, 8, 'LEAK-i', 'LEAK-j');
INSERT INTO remarks (shipper, parcel, remark) VALUES (7, 1, 'fragile'), (8, 3, 'LEAK-k');
