package main

import (
	"context"
	"database/sql"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"
	"github.com/uptrace/bun/driver/pgdriver"
)

type customer struct {
	ID      int64 `bun:",pk,autoincrement"`
	Email   string
	Name    string
	Profile map[string]any `bun:"type:jsonb"`
	Orders  []order        `bun:"rel:has-many,join:id=customer_id"`
}

type order struct {
	ID         int64 `bun:",pk,autoincrement"`
	CustomerID int64
	Customer   *customer `bun:"rel:belongs-to,join:customer_id=id"`
	Status     string
	Total      float64
	PlacedAt   time.Time
}

type coupon struct {
	Code      string   `bun:",pk"`
	Percent   int      `bun:",notnull,default:10"`
	Countries []string `bun:",array"`
	Barcode   []byte
	DeletedAt time.Time `bun:",soft_delete,nullzero"`
}

// withBun matters because Bun writes every value into the statement's text.
func withBun(ctx context.Context, url string) {
	db := bun.NewDB(sql.OpenDB(pgdriver.NewConnector(pgdriver.WithDSN(url))), pgdialect.New())
	defer db.Close()
	bunRead(ctx, db)
	check(db.RunInTx(ctx, nil, func(ctx context.Context, tx bun.Tx) error {
		return tx.RunInTx(ctx, nil, bunChange)
	}))
}

func bunRead(ctx context.Context, db *bun.DB) {
	var customers []customer
	total := must(db.NewSelect().Model(&customers).Relation("Orders").Where("name LIKE ?", "%O'Brien%").Order("id").Limit(3).ScanAndCount(ctx))
	expect(total, 8)

	orders := func() *bun.SelectQuery { return db.NewSelect().Model(new([]order)) }
	bigSpenders := db.NewSelect().Table("orders").Column("customer_id").Group("customer_id").Having("sum(total) > ?", 600.5)
	for _, query := range []*bun.SelectQuery{
		orders().Relation("Customer").Where("customer.email = ?", "user3@example.com"),
		orders().Where("status IN (?)", bun.List([]string{"new", "paid"})).WhereOr("total < ?", -1),
		orders().Where("note IS DISTINCT FROM ?", hostileText).WhereGroup(" AND ", func(q *bun.SelectQuery) *bun.SelectQuery {
			return q.Where("placed_at < ?", time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)).WhereOr("? = ?", bun.Ident("status"), "shipped")
		}),
		orders().With("big", bigSpenders).Where("customer_id IN (SELECT * FROM big)"),
		orders().DistinctOn("customer_id").OrderExpr("customer_id, placed_at DESC"),
		orders().Where("id = ANY(?)", pgdialect.Array([]int{1, 2})).For("SHARE"),
		orders().Where("total > ?", 200).UnionAll(orders().Where("status = ?", "cancelled")),
		orders().Column("id").ColumnExpr("sum(total) OVER (PARTITION BY customer_id) AS total").Offset(20).Limit(10),
	} {
		check(query.Scan(ctx))
		expect(must(query.Exists(ctx)), true)
	}
}

func bunChange(ctx context.Context, tx bun.Tx) error {
	must(tx.NewCreateTable().Model((*coupon)(nil)).IfNotExists().Exec(ctx))
	must(tx.NewCreateIndex().Model((*coupon)(nil)).Index("coupon_codes").ColumnExpr("lower(code)").Unique().Exec(ctx))

	coupons := []coupon{{Code: "SAVE/*10*/", Countries: []string{"IE", `"'`}, Barcode: []byte{1, 39}}, {Code: hostileText, Percent: 50}}
	must(tx.NewInsert().Model(&coupons).On("CONFLICT (code) DO UPDATE").Set("percent = EXCLUDED.percent").Exec(ctx))
	must(tx.NewUpdate().Model(&coupons).Column("percent").Bulk().Exec(ctx))
	must(tx.NewUpdate().Model(&customer{ID: 1, Profile: map[string]any{"motto": "it's 1=1"}}).OmitZero().WherePK().Returning("email").Exec(ctx))
	must(tx.NewDelete().Model(&coupons[0]).WherePK().Exec(ctx))

	var left coupon
	check(tx.NewSelect().Model(&left).Scan(ctx))
	expect(left.Code, hostileText)
	must(tx.NewDelete().Model(&coupons).WherePK().ForceDelete().Exec(ctx))
	must(tx.NewTruncateTable().Model((*coupon)(nil)).Exec(ctx))
	_, err := tx.NewDropTable().Model((*coupon)(nil)).Cascade().Exec(ctx)
	return err
}
