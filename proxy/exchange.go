package proxy

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// maxAnswer bounds a row that we asked for. Only an absurd plan is larger.
const maxAnswer = 4 << 20

// exchange is statements of our own, run in the client's session with their
// replies hidden. They use a private name, because a Query or an unnamed Parse
// would destroy the client's unnamed statement.
type exchange struct {
	bytes []byte
	owed  []owed
	// answers holds the first column of each row.
	answers   [][]byte
	errorCode string
}

func (e *exchange) add(messages ...pgproto3.FrontendMessage) {
	for _, message := range messages {
		start := len(e.bytes)
		e.bytes = encode(e.bytes, message)
		e.owed = append(e.owed, owed{kind: e.bytes[start]})
	}
}

func (e *exchange) closePrivate() {
	e.add(&pgproto3.Close{ObjectType: 'P', Name: privateName}, &pgproto3.Close{ObjectType: 'S', Name: privateName})
}

// run adds a statement. types and values are as in Parse and Bind, or nil.
func (e *exchange) run(sql, types, values []byte) {
	none, name := []byte{0, 0}, []byte(privateName+"\x00")
	if types == nil {
		types = none
	}
	if values == nil {
		values = []byte{0, 0, 0, 0}
	}
	e.closePrivate()
	e.bytes = appendMessage(e.bytes, msgParse, name, sql, []byte{0}, types)
	e.bytes = appendMessage(e.bytes, msgBind, name, name, values, none)
	e.owed = append(e.owed, owed{kind: msgParse}, owed{kind: msgBind})
	e.add(&pgproto3.Execute{Portal: privateName})
}

// hear takes a reply, of which body may be only the start.
func (e *exchange) hear(kind byte, body []byte, whole bool) {
	const columnStart = 2 + 4 // the number of columns, and the first one's length
	switch {
	case kind == msgDataRow && whole && len(body) >= columnStart:
		e.answers = append(e.answers, bytes.Clone(body[columnStart:]))
	case kind == msgError:
		code, _ := errorFields(body)
		e.errorCode = cmp.Or(e.errorCode, code)
	}
}

// ask runs an exchange. The server must owe nothing.
func (c *conn) ask(e *exchange) error {
	for i := range e.owed {
		e.owed[i].batch = c.batch
	}
	c.mu.Lock()
	c.exchange.Store(e)
	c.enter(e.owed)
	c.mu.Unlock()
	if err := c.writeToServer(e.bytes); err != nil {
		return err
	}
	return c.awaitServer(func() bool { return c.owing() == 0 })
}

// Plan implements [Wire].
func (c *conn) Plan(query []byte, limit time.Duration) ([]byte, error) {
	// In an open batch our Sync would commit the client's earlier writes, and a
	// replication connection has no extended protocol.
	if c.openAtMark || c.bound.Streamed || c.info.Replication {
		return nil, ErrNoPlan
	}
	if c.fail(c.settleEarlier()); c.fault != nil {
		return nil, c.fault
	}
	c.mu.Lock()
	status := c.status
	c.mu.Unlock()
	if status == statusFailed {
		return nil, ErrNoPlan
	}
	probe := newProbe(query, c.bound, limit, status == statusIdle)
	err := c.interruptibly(func(context.Context, context.CancelCauseFunc) error {
		c.fail(c.ask(probe))
		return c.fault
	})
	if err != nil {
		return nil, err
	}
	if len(probe.answers) != 1 {
		return nil, fmt.Errorf("EXPLAIN failed with SQLSTATE %s", cmp.Or(probe.errorCode, CodeTooLarge))
	}
	return probe.answers[0], nil
}

// newProbe explains query inside a read-only transaction or savepoint that is
// always rolled back, because planning runs the user's functions.
func newProbe(query []byte, values Values, limit time.Duration, idle bool) *exchange {
	open, undo := "BEGIN", []string{"ROLLBACK"}
	if !idle {
		open, undo = "SAVEPOINT "+privateName, []string{"ROLLBACK TO " + privateName, "RELEASE " + privateName}
	}
	probe, ms := &exchange{}, max(limit.Milliseconds(), 1)
	for _, sql := range []string{
		open,
		"SET LOCAL transaction_read_only = on",
		fmt.Sprintf("SET LOCAL statement_timeout = %d", ms),
		fmt.Sprintf("SET LOCAL lock_timeout = %d", ms),
	} {
		probe.run([]byte(sql), nil, nil)
	}
	// The option list keeps a query that starts with ANALYZE from being run,
	// and Parse refuses a second statement.
	probe.run(append([]byte("EXPLAIN (ANALYZE false, FORMAT JSON) "), query...), values.types, values.Bytes())
	probe.add(&pgproto3.Sync{})
	for _, sql := range undo {
		probe.run([]byte(sql), nil, nil)
	}
	probe.closePrivate()
	probe.add(&pgproto3.Sync{})
	return probe
}
