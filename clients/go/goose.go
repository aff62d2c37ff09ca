package main

import (
	"context"
	"database/sql"
	"embed"
	"io/fs"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

//go:embed migrations
var migrations embed.FS

func withGoose(ctx context.Context, url string) {
	db := must(sql.Open("pgx", url))
	defer db.Close()
	locked := goose.WithSessionLocker(must(lock.NewPostgresSessionLocker()))
	provider := must(goose.NewProvider(goose.DialectPostgres, db, must(fs.Sub(migrations, "migrations")), locked))

	applied := must(provider.Up(ctx))
	expect(len(must(provider.Status(ctx))), len(applied))
	var balance float64
	check(db.QueryRowContext(ctx, "SELECT balance FROM accounts WHERE slug = $1", "o-neill-sons").Scan(&balance))
	expect(balance, 5)
	must(provider.DownTo(ctx, 0))
	expect(must(provider.GetDBVersion(ctx)), 0)
}
