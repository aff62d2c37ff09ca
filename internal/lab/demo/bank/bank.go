// Package bank is a web application that is open to SQL injection on purpose.
// Its page sends the same input through the firewall or past it. It belongs on
// a throwaway server only. The entry point is [Start].
package bank

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgmoat/pgmoat/internal/console"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
)

var (
	//go:embed schema.sql
	schema string
	//go:embed page.html bank.css
	files embed.FS
	page  = template.Must(template.ParseFS(files, "page.html"))
)

const (
	maxForm, maxRows, maxMessage = 16 << 10, 50, 1 << 20
	patience                     = 15 * time.Second
)

// Options say where the bank finds the others.
type Options struct {
	// Server must be a throwaway one: the bank makes its database and role there.
	Server *pgtest.Server
	// Firewall is the address of pgmoat, and Console the URL of its console.
	Firewall, Console string
}

// Bank is a running bank.
type Bank struct {
	// URL is on loopback.
	URL string

	options  Options
	password string
	http     *http.Server
}

// Start makes the bank's data and an unprivileged role, and serves its page until [Bank.Close].
func Start(ctx context.Context, options Options) (*Bank, error) {
	b := &Bank{options: options, password: rand.Text()}
	if err := options.Server.CreateDatabase(ctx, "bank"); err != nil {
		return nil, err
	}
	if err := options.Server.Exec(ctx, "bank", "CREATE ROLE bank LOGIN CONNECTION LIMIT 20 PASSWORD '"+b.password+"';"+schema); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", b.visit)
	routes.HandleFunc("POST /{$}", b.visit)
	routes.Handle("GET /bank.css", http.FileServerFS(files))
	routes.HandleFunc("GET /favicon.ico", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	b.URL = "http://" + listener.Addr().String() + "/"
	b.http = &http.Server{Handler: http.MaxBytesHandler(new(console.Gate).Pages(routes), maxForm), ReadTimeout: patience}
	go func() { _ = b.http.Serve(listener) }() // it ends with Close
	return b, nil
}

// Close stops the bank.
func (b *Bank) Close() error { return b.http.Close() }

// view is what the page shows.
type view struct {
	Forms     []form
	Console   string
	Protected bool
	// Values holds the fields of the form that was sent.
	Values map[string]string
	Result *result
}

type result struct {
	Form, SQL, Message string
	// Event is the id that the firewall gave if it blocked the statement.
	Event   string
	Columns []string
	Rows    [][]string
}

// visit runs a statement only for a POST, since another site may link here.
func (b *Bank) visit(w http.ResponseWriter, r *http.Request) {
	if err := r.ParseForm(); err != nil {
		http.Error(w, "the form cannot be read: "+err.Error(), http.StatusBadRequest)
		return
	}
	v := view{Forms: forms, Console: b.options.Console, Protected: r.PostForm.Get("route") == "firewall", Values: map[string]string{}}
	if i := slices.IndexFunc(forms, func(f form) bool { return f.Name == r.PostForm.Get("form") }); i >= 0 {
		f := forms[i]
		f.fill(v.Values, r.PostForm)
		v.Result = &result{Form: f.Name, SQL: f.statement(func(name string) string { return v.Values[name] })}
		if err := b.run(r.Context(), v.Protected, v.Result); err != nil {
			v.Result.fail(err)
		} else if len(v.Result.Rows) == 0 {
			v.Result.Message = f.none
		}
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = page.Execute(w, v) // the reader has gone
}

func (f form) fill(values map[string]string, sent url.Values) {
	chosen := slices.IndexFunc(f.Examples, func(e example) bool { return e.Label == sent.Get("example") })
	for i, field := range f.Fields {
		if values[field.Name] = sent.Get(field.Name); chosen >= 0 {
			values[field.Name] = f.Examples[chosen].values[i]
		}
	}
}

// run uses a connection of its own, so that no input outlasts its request.
func (b *Bank) run(ctx context.Context, protected bool, out *result) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	address := b.options.Server.Addr
	if protected {
		address = b.options.Firewall
	}
	config, err := pgconn.ParseConfig(fmt.Sprintf("postgres://bank:%s@%s/bank?sslmode=disable&application_name=tiny-bank", b.password, address))
	if err != nil {
		return err
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	conn.Frontend().SetMaxBodyLen(maxMessage)
	results := conn.Exec(ctx, out.SQL)
	for results.NextResult() {
		out.read(results.ResultReader())
	}
	return results.Close()
}

// read keeps the first rows of a statement, in place of those of the one before.
func (r *result) read(rows *pgconn.ResultReader) {
	r.Columns, r.Rows = nil, nil
	for _, column := range rows.FieldDescriptions() {
		r.Columns = append(r.Columns, column.Name)
	}
	for rows.NextRow() {
		if len(r.Rows) < maxRows {
			var row []string
			for _, value := range rows.Values() {
				row = append(row, string(value))
			}
			r.Rows = append(r.Rows, row)
		}
	}
}

var eventID = regexp.MustCompile(`^pgmoat:.*\b([0-9a-f]{16})\b`)

func (r *result) fail(err error) {
	r.Message, r.Rows = err.Error(), nil
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		if match := eventID.FindStringSubmatch(refusal.Message); match != nil {
			r.Event = match[1]
		}
	}
}
