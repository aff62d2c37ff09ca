package main

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// hostileText looks like an attack, and is only ever sent as a value.
const hostileText = `Robert'); DROP TABLE customers; -- \' OR '1'='1`

// pgxQueries are in the style of sqlc, with its comments and optional filters.
var pgxQueries = []struct {
	sql  string
	args []any
}{
	{"-- name: GetCustomer :one\nSELECT id, email, name FROM customers\nWHERE id = $1 LIMIT 1\n", []any{7}},
	{"-- name: ListProducts :many\nSELECT id, name FROM products\nWHERE ($1::text IS NULL OR name ILIKE '%' || $1 || '%')\n  AND (NOT $2::bool OR stock > 0)\nORDER BY id LIMIT $3 OFFSET $4", []any{"spade", true, 10, 0}},
	{"SELECT id FROM orders WHERE ($1 = '' OR status::text = $1) AND ($2 = 0 OR customer_id = $2)", []any{"", 0}},
	{"SELECT id FROM products ORDER BY CASE WHEN $1::text = 'price' THEN price END DESC, CASE WHEN $1 = 'name' THEN name END, id", []any{"price"}},
	{"SELECT id FROM orders WHERE (placed_at, id) < ($1, $2) ORDER BY placed_at DESC, id DESC LIMIT 20", []any{time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC), 90}},
	{"SELECT name FROM products WHERE id = ANY($1::int[]) AND price > $2", []any{[]int32{1, 2, 3}, -1.5}},
	{"SELECT EXISTS(SELECT 1 FROM customers WHERE email = $1 OR name = $2)", []any{"nobody@example.com", hostileText}},
	{"SELECT length($1::bytea), $2::interval", []any{[]byte{0, 39, 92, 255}, 90 * time.Minute}},
	{"UPDATE customers SET name = coalesce($2, name), active = CASE WHEN $3::bool THEN $4::bool ELSE active END WHERE id = $1 RETURNING id", []any{3, nil, true, false}},
	{"INSERT INTO reviews (product_id, customer_id, stars, body) VALUES ($1, $2, $3, $4) RETURNING id", []any{1, 2, 5, hostileText}},
	{"WITH next AS (SELECT id FROM orders WHERE status = 'new' ORDER BY id FOR UPDATE SKIP LOCKED LIMIT $1)\nUPDATE orders o SET status = 'paid', updated_at = now() FROM next WHERE o.id = next.id RETURNING o.id", []any{1}},
	{"SELECT p.id, r.stars FROM products p LEFT JOIN LATERAL (SELECT stars FROM reviews WHERE product_id = p.id ORDER BY id DESC LIMIT 1) r ON true WHERE p.category_id = $1", []any{2}},
	{"SELECT id FROM customers WHERE profile @> $1::jsonb AND profile #>> '{languages,0}' = $2", []any{`{"tier": 1}`, "en"}},
}

func withPgx(ctx context.Context, url string) {
	conn := must(pgx.Connect(ctx, url))
	defer conn.Close(ctx)
	check(conn.Ping(ctx))
	must(conn.LoadTypes(ctx, []string{"order_status", "postal_address"}))

	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		for _, query := range pgxQueries {
			rows := must(conn.Query(ctx, query.sql, append([]any{mode}, query.args...)...))
			expect(len(must(pgx.CollectRows(rows, pgx.RowToMap))) > 0, true)
		}
		var echoed string
		check(conn.QueryRow(ctx, "SELECT body FROM reviews ORDER BY id DESC LIMIT 1", mode).Scan(&echoed))
		expect(echoed, hostileText)
	}
	pgxBatches(ctx, conn)
	pgxBulkData(ctx, conn)
	pgxSignals(ctx, conn)
}

func pgxBatches(ctx context.Context, conn *pgx.Conn) {
	// A batch is one transaction: its last statement fails, so its first is undone.
	batch := &pgx.Batch{}
	batch.Queue("UPDATE products SET stock = 999 WHERE sku = @sku", pgx.NamedArgs{"sku": "SKU-1"})
	batch.Queue("INSERT INTO customers (email, name) VALUES ($1, $2)", "user1@example.com", "a duplicate")
	expect(sqlState(conn.SendBatch(ctx, batch).Close()), "23505")
	var stock int
	check(conn.QueryRow(ctx, "select stock from products where sku = 'SKU-1'").Scan(&stock))
	expect(stock, 3)

	check(pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.Serializable}, func(tx pgx.Tx) error {
		nested := must(tx.Begin(ctx))
		must(nested.Exec(ctx, "DELETE FROM order_items WHERE order_id = $1", 1))
		check(nested.Rollback(ctx))
		must(tx.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext($1))", "restock"))
		_, err := tx.Exec(ctx, "CALL restock($1, $2)", 1, 10)
		return err
	}))
	check(conn.DeallocateAll(ctx))
}

func pgxBulkData(ctx context.Context, conn *pgx.Conn) {
	const views = 5000
	rows := pgx.CopyFromSlice(views, func(int) ([]any, error) { return []any{time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC), hostileText}, nil })
	expect(must(conn.CopyFrom(ctx, pgx.Identifier{"page_views"}, []string{"viewed_on", "path"}, rows)), views)
	tag := must(conn.PgConn().CopyTo(ctx, io.Discard, "COPY (SELECT * FROM page_views WHERE viewed_on < '2024-06-01') TO STDOUT (FORMAT binary)"))
	expect(tag.RowsAffected(), views)

	check(pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		objects := tx.LargeObjects()
		object := must(objects.Open(ctx, 4242, pgx.LargeObjectModeRead))
		expect(string(must(io.ReadAll(object))), "a large object")
		return objects.Unlink(ctx, must(objects.Create(ctx, 0)))
	}))
}

func pgxSignals(ctx context.Context, conn *pgx.Conn) {
	must(conn.Exec(ctx, `LISTEN "order events"`))
	must(conn.Exec(ctx, "SELECT pg_notify($1, $2)", "order events", "shipped"))
	expect(must(conn.WaitForNotification(ctx)).Payload, "shipped")

	ended := make(chan error)
	go func() {
		_, err := conn.Exec(ctx, "SELECT count(*) FROM orders a, orders b, orders c, orders d, orders e")
		ended <- err
	}()
	for { // a request that comes before the query is ignored, so keep asking
		select {
		case err := <-ended:
			expect(sqlState(err), "57014")
			return
		case <-time.After(100 * time.Millisecond):
			check(conn.PgConn().CancelRequest(ctx))
		}
	}
}

func sqlState(err error) string {
	if serverError, ok := errors.AsType[*pgconn.PgError](err); ok {
		return serverError.Code
	}
	return ""
}
