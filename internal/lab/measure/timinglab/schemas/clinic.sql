-- The shipped model never sees this schema. Its rows come from package fill.
CREATE TYPE visit_kind AS ENUM ('checkup', 'urgent', 'surgery', 'therapy', 'vaccination');
CREATE TABLE wards (id int PRIMARY KEY, name text NOT NULL, floor smallint CHECK (floor BETWEEN 0 AND 9));
CREATE TABLE doctors (id int PRIMARY KEY, ward_id int NOT NULL REFERENCES wards, name text NOT NULL, hired date);
CREATE TABLE patients (id int PRIMARY KEY, name text NOT NULL, email text UNIQUE, born date, address text, insured boolean);
CREATE TABLE drugs (id int PRIMARY KEY, title text NOT NULL, price numeric(7, 2));
CREATE TABLE visits (
    id bigint PRIMARY KEY, patient_id int NOT NULL REFERENCES patients, doctor_id int NOT NULL REFERENCES doctors,
    began timestamptz NOT NULL, kind visit_kind NOT NULL, fee numeric(8, 2), notes text);
CREATE TABLE prescriptions (
    id bigint PRIMARY KEY, visit_id bigint NOT NULL REFERENCES visits, drug_id int NOT NULL REFERENCES drugs, dose real, days smallint);
CREATE INDEX ON visits (patient_id);
CREATE INDEX ON visits (began);
CREATE INDEX ON prescriptions (visit_id);
