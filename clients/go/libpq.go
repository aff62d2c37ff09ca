package main

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/lib/pq"
)

// withLibPq is an application without an ORM, which builds its SQL with care.
func withLibPq(ctx context.Context, url string) {
	db := must(sql.Open("postgres", url))
	defer db.Close()
	check(db.PingContext(ctx))
	count := func(query string, args ...any) (n int) {
		rows := must(db.QueryContext(ctx, query, args...))
		defer rows.Close()
		for rows.Next() {
			n++
		}
		check(rows.Err())
		return n
	}

	filters := []string{
		"p.name LIKE " + pq.QuoteLiteral(`%spade%`),
		"(p.description IS NULL OR p.description <> " + pq.QuoteLiteral(hostileText) + ")",
		"p.price BETWEEN 0 AND 99.5",
		"p.category_id NOT IN (SELECT id FROM categories WHERE parent_id IS NULL)",
	}
	for _, base := range []string{"1=1", "TRUE", "1 = 1"} {
		for used := range len(filters) + 1 {
			where := strings.Join(append([]string{base}, filters[:used]...), " AND ")
			expect(count(fmt.Sprintf("SELECT p.id, p.name FROM products p WHERE %s ORDER BY %s LIMIT %d", where, pq.QuoteIdentifier("price"), 5)), 5)
		}
	}
	expect(count("SELECT id FROM customers WHERE 1=0 OR country = 'IE' OR country = 'FR'"), 20)
	expect(count("SELECT id FROM customers WHERE (1=0) AND active"), 0)
	expect(count("SELECT id FROM products WHERE tags && $1 AND id <> ALL($2)", pq.Array([]string{"tag0"}), pq.Array([]int{3})), 9)
	expect(count(`SELECT "select" FROM `+pq.QuoteIdentifier(`Odd "Name"; --`)+` WHERE "a'b" = '$$'`), 1)
	expect(count(`
		WITH RECURSIVE tree AS (
			SELECT id, title::text AS path, 0 AS depth FROM categories WHERE id = $1
			UNION ALL
			SELECT c.id, tree.path || ' > ' || c.title, depth + 1 FROM categories c JOIN tree ON c.parent_id = tree.id
		)
		SELECT path FROM tree ORDER BY depth;`, 1), 5)

	tx := must(db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead}))
	must(tx.ExecContext(ctx, "CREATE TEMP TABLE incoming (sku text, stock int) ON COMMIT DROP; SET LOCAL lock_timeout = '5s';"))
	load := must(tx.PrepareContext(ctx, "COPY incoming (sku, stock) FROM STDIN"))
	must(load.ExecContext(ctx, "SKU-1", 40))
	must(load.ExecContext(ctx))
	check(load.Close())
	must(tx.ExecContext(ctx, "MERGE INTO products p USING incoming i ON p.sku = i.sku WHEN MATCHED AND i.stock > 0 THEN UPDATE SET stock = i.stock WHEN NOT MATCHED THEN DO NOTHING"))
	check(tx.Commit())
	expect(count("SELECT sku FROM products WHERE stock = 40"), 1)

	listener := pq.NewListener(url, time.Second, time.Second, nil)
	defer listener.Close()
	check(listener.Listen("stock"))
	must(db.ExecContext(ctx, "NOTIFY stock, 'SKU-1'"))
	expect((<-listener.Notify).Extra, "SKU-1")
}
