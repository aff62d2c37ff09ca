// Package bank is a web application that is open to SQL injection on purpose.
// Its page sends the same input through the firewall or past it. It belongs on
// a throwaway server only. The entry point is [Start].
package bank

import (
	"cmp"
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
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/maypok86/otter/v2"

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
	maxViews                     = 200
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
	// views holds the answers to forms, so that reloading one sends nothing again.
	views *otter.Cache[string, view]
}

// Start makes the bank's data and an unprivileged role, and serves its page until [Bank.Close].
func Start(ctx context.Context, options Options) (*Bank, error) {
	b := &Bank{options: options, password: rand.Text(), views: otter.Must(&otter.Options[string, view]{MaximumSize: maxViews})}
	if err := options.Server.CreateDatabase(ctx, "bank"); err != nil {
		return nil, err
	}
	if err := options.Server.Exec(ctx, "bank", "CREATE ROLE bank LOGIN CONNECTION LIMIT 20 PASSWORD '"+b.password+"';"+schema); err != nil {
		return nil, err
	}
	if err := b.welcomeCustomers(ctx); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", b.show)
	routes.HandleFunc("POST /{$}", b.submit)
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
	Balance   string
	// Values holds the fields of the form that was sent.
	Values map[string]string
	Result *result
}

type result struct {
	// Heading says who had the last word, Message what that was, and Detail how the server put it.
	Form, Heading, SQL, Message, Detail string
	// Event is the id that the firewall gave if it stopped the statement.
	Event string
	// Repeatable is set if sending the same input again does no harm.
	Repeatable bool
	Columns    []string
	Rows       [][]string
}

func (b *Bank) show(w http.ResponseWriter, r *http.Request) {
	v, _ := b.views.GetIfPresent(r.URL.Query().Get("answer"))
	v.Forms, v.Console = forms, b.options.Console
	balance := result{SQL: "SELECT to_char(balance, 'FM999,999,990.00') FROM customers WHERE name = 'ann'"}
	if b.run(r.Context(), false, &balance) == nil && len(balance.Rows) == 1 {
		v.Balance = balance.Rows[0][0]
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = page.Execute(w, v) // the reader has gone
}

// submit alone runs what a visitor gave, since another site may link here.
func (b *Bank) submit(w http.ResponseWriter, r *http.Request) {
	if err := r.ParseForm(); err != nil {
		http.Error(w, "the form cannot be read: "+err.Error(), http.StatusBadRequest)
		return
	}
	v := view{Protected: r.PostForm.Get("route") == "firewall", Values: map[string]string{}}
	if i := slices.IndexFunc(forms, func(f form) bool { return f.Name == r.PostForm.Get("form") }); i >= 0 {
		forms[i].fill(v.Values, r.PostForm)
		v.Result = b.answer(r.Context(), forms[i], &v)
	}
	id := rand.Text()
	b.views.Set(id, v)
	http.Redirect(w, r, "/?answer="+id, http.StatusSeeOther)
}

func (b *Bank) answer(ctx context.Context, f form, v *view) *result {
	if i := slices.IndexFunc(f.Fields, func(field field) bool { return strings.TrimSpace(v.Values[field.Name]) == "" }); i >= 0 && f.Writes {
		return &result{Heading: "Refused by the bank", Message: "Fill in “" + f.Fields[i].Label + "”. Nothing was sent."}
	}
	out := &result{Form: f.Name, Heading: "Sent straight to the database", SQL: f.statement(func(name string) string { return v.Values[name] })}
	if v.Protected {
		out.Heading = "Passed through pgmoat"
	}
	err := b.run(ctx, v.Protected, out)
	if out.Repeatable = !f.Writes || err != nil; err != nil {
		out.fail(err)
	} else if len(out.Rows) == 0 {
		out.Message = f.none
	}
	return out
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
	r.Detail, r.Rows = err.Error(), nil
	refusal, fromServer := errors.AsType[*pgconn.PgError](err)
	switch _, unreached := errors.AsType[*pgconn.ConnectError](err); {
	case unreached:
		r.Heading, r.Message, r.SQL = "Nothing was sent", "The bank could not connect.", ""
	case !fromServer:
		r.Heading, r.Message, r.Repeatable = "No answer", "The connection failed before the answer came.", false
	case eventID.MatchString(refusal.Message):
		r.Heading, r.Message, r.Event = "Blocked by pgmoat", "The database did not run it.", eventID.FindStringSubmatch(refusal.Message)[1]
	default:
		r.Heading, r.Message = "Refused by the database", cmp.Or(refusals[refusal.ConstraintName], refusals[refusal.Code], "It could not make sense of that input.")
	}
}
