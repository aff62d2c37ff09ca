package main

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/corazawaf/libinjection-go"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/proxy"
)

func newGuard() (*guard.Guard, error) {
	rules, err := guard.Load(guard.Files{})
	if err != nil {
		return nil, err
	}
	return guard.New(rules, guard.Options{}), nil
}

// idleWire is a connection with nothing prepared. The default policy asks no more of it.
type idleWire struct{ proxy.Wire }

func (idleWire) Prepared(string) *proxy.Statement { return nil }

func (idleWire) StepAside() {}

func (r *run) inspection() error {
	g, err := newGuard()
	if err != nil {
		return err
	}
	defer g.Close()
	checker := g.NewChecker()
	passing := slices.DeleteFunc(slices.Clone(r.traffic.statements), func(sql []byte) bool {
		return len(checker.Check(guard.Input{SQL: sql}).Matches) > 0
	})
	if len(passing) == 0 {
		return errors.New("every statement matches a rule: give honest traffic")
	}

	// All that serve does for a Query that passes: the cache, the rules, the history and behaviour.
	session := g.Open(&proxy.Client{User: "app", Database: "shop"}, idleWire{})
	var statement proxy.Statement
	var bound proxy.Run
	err = r.againstLibinjection("Inspecting a known shape", 0.5, passing, func(sql []byte) {
		statement = proxy.Statement{Text: sql, Settings: proxy.Settings{Encoding: "UTF8"}}
		bound, _ = session.Bind(&statement, proxy.Values{})
		bound, _ = session.Start(bound, nil)
		session.Finish(bound, nil, proxy.Outcome{Elapsed: 100 * time.Microsecond, Exact: true})
	})
	if err != nil {
		return err
	}

	var text sqlsyntax.Text
	var scratch detector.Scratch
	model := detector.Shipped()
	return r.againstLibinjection("A new shape: lexing, features and forest", 1.5, r.traffic.statements, func(sql []byte) {
		if text.Lex(sql, sqltext.Dialect{}) == nil {
			model.Score(&text, &scratch)
		}
	})
}

func (r *run) againstLibinjection(work string, most float64, statements [][]byte, inspect func(sql []byte)) error {
	texts := make([]string, len(statements))
	for i, sql := range statements {
		texts[i] = string(sql)
	}
	pass := func() {
		for _, sql := range statements {
			inspect(sql)
		}
	}
	const settling = 64 // the runs in which a shape's history and profile take form
	for range settling {
		pass()
	}
	allocations := testing.AllocsPerRun(3, pass)
	took, err := takeTurns(r.duration, timed(pass), timed(func() {
		for _, text := range texts {
			libinjection.IsSQLi(text)
		}
	}))
	if err != nil {
		return err
	}
	ratio, each := took[0].over(took[1]), float64(len(statements))
	r.note("%s: %.2f µs, and libinjection-go %.2f µs", work, 1e6*took[0].median()/each, 1e6*took[1].median()/each)
	r.row(r.traffic.label(work), fmt.Sprintf("at most %gx libinjection-go, no allocation", most),
		fmt.Sprintf("%.2fx, %.2g allocations", ratio, allocations/each), ratio <= most && allocations == 0)
	return nil
}
