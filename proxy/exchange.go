package proxy

import (
	"bytes"
	"cmp"

	"github.com/jackc/pgx/v5/pgproto3"
)

// privateName is the prepared statement, portal and savepoint that we use ourselves.
const privateName = "pgmoat_private"

// maxAnswer bounds a row that we asked for. Only an absurd plan is larger.
const maxAnswer = 4 << 20

// exchange is statements of our own, run in the client's session with their
// replies hidden. They use a private name, because a Query or an unnamed Parse
// would destroy the client's unnamed statement.
type exchange struct {
	bytes []byte
	owed  []owed
	// synced is set if it ends the batch. If not, an error in it fails the client's batch, and is the client's to see.
	synced bool
	// answers holds the first column of each row.
	answers   [][]byte
	errorCode string
}

func (e *exchange) add(messages ...pgproto3.FrontendMessage) {
	for _, message := range messages {
		start := len(e.bytes)
		e.bytes = encode(e.bytes, message)
		e.owed = append(e.owed, owed{kind: e.bytes[start], exchange: e})
	}
}

func (e *exchange) closePrivate() {
	e.add(&pgproto3.Close{ObjectType: 'P', Name: privateName}, &pgproto3.Close{ObjectType: 'S', Name: privateName})
}

func (e *exchange) sync() {
	e.add(&pgproto3.Sync{})
	e.synced = true
}

// run adds statements without parameters.
func (e *exchange) run(statements ...string) {
	for _, sql := range statements {
		e.runWith([]byte(sql), Values{})
	}
}

func (e *exchange) runWith(sql []byte, values Values) {
	none, name, types, data := []byte{0, 0}, []byte(privateName+"\x00"), values.types, values.Bytes()
	if types == nil {
		types = none
	}
	if data == nil {
		data = []byte{0, 0, 0, 0}
	}
	e.closePrivate()
	e.bytes = appendMessage(e.bytes, msgParse, name, sql, []byte{0}, types)
	e.bytes = appendMessage(e.bytes, msgBind, name, name, data, none)
	e.owed = append(e.owed, owed{kind: msgParse, exchange: e}, owed{kind: msgBind, exchange: e})
	e.add(&pgproto3.Execute{Portal: privateName})
}

// hear takes a row of the given size, of which body may be only the start.
func (e *exchange) hear(body []byte, size int) {
	const columnStart = 2 + 4 // the number of columns, and the first one's length
	if headerSize+len(body) == size && len(body) >= columnStart {
		e.answers = append(e.answers, bytes.Clone(body[columnStart:]))
	}
}

// fail takes an error, and reports whether it is hidden.
func (e *exchange) fail(code string) bool {
	e.errorCode = cmp.Or(e.errorCode, code)
	return e.synced
}

// ask runs an exchange. The server must owe nothing.
func (f *frontend) ask(e *exchange) error {
	if e.closePrivate(); e.synced {
		e.sync()
	}
	f.enter(e.owed)
	if err := f.writeToServer(e.bytes); err != nil {
		return err
	}
	return f.awaitServer(f.ledger.settled)
}
