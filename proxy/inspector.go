// Package proxy relays PostgreSQL connections, one server connection for each
// client, and asks an [Inspector] about every statement on the way. It keeps the
// protocol's state and reads no SQL. The entry point is [Server.Serve].
package proxy

import (
	"context"
	"errors"
	"net/netip"
	"time"
)

// Client describes a connection. It does not change once the client has logged in.
type Client struct {
	ID uint64
	// Address is the one in the PROXY header, if there was one.
	Address netip.AddrPort
	// Server is invalid for a Unix socket and before the server is reached.
	Server         netip.AddrPort
	User, Database string
	// Application is application_name at login, chosen by the client.
	Application string
	// SearchPath and Options are the startup parameters search_path and options.
	SearchPath, Options string
	BackendPID          uint32
	// Replication is set if the client named that parameter at all.
	Replication bool
	// TLSVersion is 0 for plaintext.
	TLSVersion uint16
}

// Inspector is asked about connections. It is called from many goroutines.
type Inspector interface {
	// Admit decides, before the server is contacted, whether a client may log in.
	Admit(*Client) *Refusal
	// Open starts the session of a client that has logged in.
	Open(*Client, Wire) Session
	// Report records a refusal that the proxy made itself, and sets its EventID.
	// text is the start of the refused statement, if there is one.
	Report(c *Client, r *Refusal, text []byte)
}

// Session is asked about one connection's statements. Finish and TimedOut may
// run at the same time as the other methods, and must not use the Wire.
type Session interface {
	// Ambiguous reports whether the meaning of text could depend on [Settings].
	// If so, the proxy makes sure of them first.
	Ambiguous(text []byte) bool
	// Parse judges a statement that is being prepared.
	Parse(*Statement) *Refusal
	// Bind judges a statement that is about to run: a prepared one each time it
	// is bound, or a Query, which is not passed to Parse first.
	Bind(*Statement, Values) (Run, *Refusal)
	// Start is called before each execution of a Run, and may hold it back.
	// Unless it refuses, Finish follows exactly once with the Run's Note.
	Start(*Run) *Refusal
	// Finish is also called, as Rejected, for a Parse or Bind that the server fails.
	Finish(note any, outcome Outcome)
	// TimedOut gives the error for a run that outlasted its Timeout. closing is
	// set if the server ignored the cancel, so that the connection is being closed.
	TimedOut(note any, closing bool) *Refusal
	Close()
}

// Wire is what a Session may do with its connection during Parse, Bind and Start.
type Wire interface {
	// StepAside must come before the session waits for anything but the Wire, or
	// works for long on a short statement. Until then other connections wait too.
	StepAside()
	// Hold lets the client's earlier statements finish, then calls wait. Its
	// context ends if the client leaves, or cancels, which is [ErrCancelled].
	// wait is not called if the server is going to skip the statement, and must
	// step aside if it does have to wait.
	Hold(wait func(context.Context) error) error
	// Notice sends the client a NOTICE during Hold.
	Notice(message string)
	// InTransaction reports, during Hold, whether the client may be holding locks.
	InTransaction() bool
	// Plan returns the output of EXPLAIN (FORMAT JSON) for query, during Bind, with
	// the values being bound. It leaves the client's session as it was, and
	// returns [ErrNoPlan] where that cannot be promised.
	Plan(query []byte, limit time.Duration) ([]byte, error)
	// Prepared returns the statement that the server holds under name, or nil.
	Prepared(name string) *Statement
}

// Errors of a Wire.
var (
	ErrCancelled = errors.New("the client cancelled the statement")
	ErrNoPlan    = errors.New("no plan can be fetched in the middle of a batch, in a failed transaction or on a replication connection")
)

// Settings are the server's parameters that change how text is read.
type Settings struct {
	// Encoding is the server's name for the encoding of the client's text.
	Encoding string
	// BackslashEscapes is true when standard_conforming_strings is off.
	BackslashEscapes bool
}

// Statement is the text of a Query or a Parse.
type Statement struct {
	// Text is on loan for a Query, until Start returns.
	Text     []byte
	Settings Settings
	// Note and Mark belong to the Session, and last as long as the statement.
	Note any
	Mark uint64

	// parameterTypes are as in Parse, with their count. describedTypes are those
	// that the server then chose, if the client asked, and are guarded by conn.mu.
	parameterTypes, describedTypes []byte
}

// Run is a statement with its values, ready to be executed.
type Run struct {
	// Note belongs to the Session.
	Note any
	// Timeout, if positive, is how long the server may take before it is cancelled.
	Timeout time.Duration
	// Watch asks for an exact time even in a pipeline, at the cost of a Flush.
	Watch bool
	// ReadsCopyData must be set if the run may be COPY FROM STDIN.
	ReadsCopyData bool
	// Names are the changes that its SQL makes to prepared statements, in order.
	Names []NameChange
}

// NameChange is the effect of PREPARE, DEALLOCATE or DISCARD. It and its
// Statement are only read, so connections may share them.
type NameChange struct {
	// Index is the place of that statement in its message, from 0.
	Index int
	// Name is empty when every name is dropped.
	Name string
	// Statement is nil when the name is dropped.
	Statement *Statement
}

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
	// Code is the SQLSTATE of an error.
	Code string
	// Elapsed leaves out time spent held or waiting for a slow client.
	Elapsed time.Duration
	// Exact is false if Elapsed may include other statements of a pipeline.
	Exact bool
	// Rows is the count in the last command tag.
	Rows int64
}
