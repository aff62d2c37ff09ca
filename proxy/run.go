package proxy

import "time"

// Run is a statement that a session has let go.
type Run interface {
	// Terms are only read, so connections may share them.
	Terms() *Terms
}

// Terms are what a run may do, and what the proxy must know to hold it to that.
type Terms struct {
	// Timeout, if positive, is how long the server may take before it is cancelled.
	Timeout time.Duration
	// Overrun, if positive, is how long it may take before the session is told.
	Overrun time.Duration
	// Expected is about how long it takes. It matters only without Watch.
	Expected time.Duration
	// Watch asks for an exact time even in a pipeline, at the cost of a Flush.
	Watch bool
	// KeepsText asks for the statement in Finish, even that of a Query.
	KeepsText bool
	// Counted asks for the Outcome's Most, and for Limits to be enforced.
	Counted bool
	// Limits are those above 0.
	Limits Amounts
	*Effects
}

// Guarded reports whether the run may yet be the subject of an event.
func (t *Terms) Guarded() bool { return t.Timeout > 0 || t.Counted || t.KeepsText }

func (t *Terms) limited() bool { return t.Limits != Amounts{} }

// alarm returns the first time at which something is due, or 0.
func (t *Terms) alarm() time.Duration {
	if t.Overrun > 0 && (t.Timeout == 0 || t.Overrun < t.Timeout) {
		return t.Overrun
	}
	return t.Timeout
}

// Amounts are the rows and bytes that a statement returns, and the rows that it changes.
type Amounts struct{ Rows, Bytes, Changed int64 }

// Effects are what a text does to the protocol's state.
type Effects struct {
	// Plain is set if it can neither end its transaction nor leave a savepoint, so
	// that an error in it undoes the same work as one in the statement before it.
	Plain bool
	// Opens is set for a BEGIN by itself.
	Opens bool
	// SetsUp is set if it holds something that must precede its transaction's first query.
	SetsUp bool
	// WorksAtCommit is set if it leaves work for its transaction's end, and Commits if it may be that end.
	WorksAtCommit, Commits bool
	// Writes is set if it changes rows.
	Writes bool
	// ReadsCopyData is set if it may be COPY FROM STDIN, and CopyHeader if its COPY TO starts with a line of names.
	ReadsCopyData, CopyHeader bool
	// Names are the changes that it makes to prepared statements and cursors, in order.
	Names []NameChange
	// Fetches are its FETCH and MOVE statements, in order.
	Fetches []Fetch
	// Pieces, for a Query under limits, are sent one by one. Without them it is one statement of Work.
	Pieces []Piece
}

// NameChange is the effect of PREPARE, DEALLOCATE, DECLARE, CLOSE or DISCARD.
type NameChange struct {
	// Index is the place of that statement in its message, from 0.
	Index int
	// Name is empty when every name is dropped.
	Name string
	// Cursor is set for the name of a portal, and Held if that outlasts its transaction.
	Cursor, Held bool
	// Statement is nil when the name is dropped.
	Statement *Statement
}

// Fetch is the Index-th statement of a message, which reads a portal.
type Fetch struct {
	Index  int
	Portal string
}

// Piece is whole statements of a Query, up to End or, for the last, to the end of the text.
type Piece struct {
	End, Statements int
	Kind            PieceKind
}

// PieceKind is what a piece does to the implicit transaction of its Query.
type PieceKind uint8

// The kinds of piece.
const (
	Work      PieceKind = iota
	TakesOver           // BEGIN or PREPARE TRANSACTION
	Commits
	Undoes // ROLLBACK, or what fails outside BEGIN, such as SAVEPOINT
	Alone  // what must not be put in a transaction, such as a CALL that commits
)

// Breach is how a run broke its terms.
type Breach uint8

// The breaches.
const (
	noBreach Breach = iota
	TimedOut
	Unstoppable // it timed out and ignored the cancels, so the connection is being closed
	TooManyRows
	TooManyBytes
	TooManyChanged
	Uncounted // a write was suspended, and so gave no count
)

// Result is how a run ended.
type Result uint8

// The results of a run.
const (
	Completed Result = iota
	Partial          // one of several fetches from a portal
	Failed           // the server raised an error, or the connection ended
	Skipped          // never ran, because of an earlier error
	Rejected         // the Parse or Bind failed
)

// Outcome is the server's answer to a run.
type Outcome struct {
	Result Result
	// Exact is false if Elapsed may include other statements of a pipeline.
	Exact bool
	// Code is the SQLSTATE of an error.
	Code string
	// Elapsed leaves out time spent held or waiting for a slow client.
	Elapsed time.Duration
	// Rows adds up the counts in the command tags.
	Rows int64
	// Most holds the largest amounts of any one statement, if the run was Counted.
	Most Amounts
}

// binding is what a name stands for: a statement, and for a portal its run too.
type binding struct {
	statement *Statement
	run       Run
}
