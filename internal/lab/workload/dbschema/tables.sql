WITH RECURSIVE tables AS (
    SELECT c.oid, c.relkind, n.nspname, c.relname, format('%I.%I', n.nspname, c.relname) AS name,
           c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)) AS family
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition
      AND n.nspname <> 'information_schema' AND n.nspname !~ '^pg_'
      AND (coalesce(cardinality($1::text[]), 0) = 0 OR n.nspname = ANY ($1))
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
), types AS (
    -- Each column's type, unwrapped one domain or array at a time.
    SELECT a.attrelid, a.attnum, a.atttypid AS type, a.atttypmod AS modifier, false AS in_array, a.attnotnull AS not_null, '{}'::text[] AS checks
    FROM pg_attribute a JOIN tables t ON t.oid = a.attrelid
    WHERE a.attnum > 0 AND NOT a.attisdropped
    UNION ALL
    SELECT w.attrelid, w.attnum, CASE WHEN y.typtype = 'd' THEN y.typbasetype ELSE y.typelem END,
           greatest(w.modifier, y.typtypmod), w.in_array OR y.typtype <> 'd', w.not_null OR y.typnotnull,
           w.checks || ARRAY(SELECT pg_get_expr(conbin, 0) COLLATE "default" FROM pg_constraint WHERE contypid = y.oid AND contype = 'c')
    FROM types w JOIN pg_type y ON y.oid = w.type
    WHERE y.typtype = 'd' OR y.typcategory = 'A'
), columns AS (
    SELECT a.attrelid, json_agg(json_build_object(
        'Name', quote_ident(a.attname), 'Bare', a.attname, 'Declared', format_type(a.atttypid, a.atttypmod),
        'Type', y.typname, 'Category', y.typcategory, 'Modifier', w.modifier, 'Array', w.in_array, 'NotNull', w.not_null,
        'Generated', a.attgenerated <> '', 'HasDefault', a.atthasdef, 'Checks', w.checks,
        'Indexed', EXISTS (SELECT FROM pg_index WHERE indrelid = ANY (t.family) AND indkey[0] = a.attnum),
        'Sequence', (
            SELECT s.oid::regclass::text FROM pg_class s WHERE s.relkind = 'S' AND s.oid IN (
                SELECT objid FROM pg_depend
                WHERE refclassid = 'pg_class'::regclass AND refobjid = a.attrelid AND refobjsubid = a.attnum AND classid = 'pg_class'::regclass
                UNION ALL
                SELECT d.refobjid FROM pg_attrdef f JOIN pg_depend d ON d.classid = 'pg_attrdef'::regclass AND d.objid = f.oid
                WHERE f.adrelid = a.attrelid AND f.adnum = a.attnum) LIMIT 1),
        'Labels', ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = y.oid ORDER BY enumsortorder),
        'Histogram', s.histogram, 'Common', s.common, 'Distinct', s.n_distinct) ORDER BY a.attnum) AS list
    FROM types w
    JOIN pg_type y ON y.oid = w.type AND y.typtype <> 'd' AND y.typcategory <> 'A'
    JOIN pg_attribute a USING (attrelid, attnum)
    JOIN tables t ON t.oid = a.attrelid
    LEFT JOIN LATERAL (
        SELECT histogram_bounds::text::text[] AS histogram, most_common_vals::text::text[] AS common, n_distinct FROM pg_stats
        WHERE schemaname = t.nspname AND tablename = t.relname AND attname = a.attname AND NOT w.in_array
        ORDER BY inherited DESC LIMIT 1) s ON true
    GROUP BY a.attrelid
)
SELECT json_build_object(
    'Name', t.name, 'Bare', t.relname, 'Columns', c.list,
    'Readable', has_table_privilege(t.oid, 'SELECT') AND (SELECT has_schema_privilege(relnamespace, 'USAGE') FROM pg_class WHERE oid = t.oid),
    'Rows', (SELECT coalesce(sum(greatest(reltuples, 0)), 0) FROM pg_class WHERE oid = ANY (t.family) AND relkind = 'r'),
    'Uniques', (
        SELECT json_agg(DISTINCT ARRAY(
            SELECT quote_ident(attname) FROM pg_attribute
            WHERE attrelid = i.indrelid AND (attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1])
                OR i.indexprs::text ~ (':varattno ' || attnum || ' ')) AND attnum > 0
            ORDER BY attname))
        FROM pg_index i WHERE i.indrelid = ANY (t.family) AND (i.indisunique OR i.indisexclusion)),
    'ForeignKeys', (
        SELECT json_agg(DISTINCT jsonb_build_object(
            'Parent', (SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class WHERE oid = k.confrelid),
            'Columns', ARRAY(SELECT quote_ident(attname) FROM unnest(k.conkey) WITH ORDINALITY u (num, place)
                JOIN pg_attribute ON attrelid = k.conrelid AND attnum = num ORDER BY place),
            'References', ARRAY(SELECT quote_ident(attname) FROM unnest(k.confkey) WITH ORDINALITY u (num, place)
                JOIN pg_attribute ON attrelid = k.confrelid AND attnum = num ORDER BY place)))
        FROM pg_constraint k WHERE k.conrelid = ANY (t.family) AND k.contype = 'f' AND k.conparentid = 0),
    'Checks', ARRAY(SELECT pg_get_expr(conbin, conrelid) FROM pg_constraint WHERE conrelid = t.oid AND contype = 'c' ORDER BY conname),
    'Partitions', ARRAY(
        SELECT coalesce(pg_get_partition_constraintdef(p.relid), '') FROM pg_partition_tree(t.oid) p JOIN pg_class l ON l.oid = p.relid
        WHERE p.isleaf AND pg_get_expr(l.relpartbound, l.oid) <> 'DEFAULT' ORDER BY l.relname))
FROM tables t JOIN columns c ON c.attrelid = t.oid
ORDER BY t.name
