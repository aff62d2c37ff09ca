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
	// Replication is set for a connection to a WAL sender.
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

// Session is asked about one connection's statements, with no lock held. Overran,
// Stop and Finish may run at the same time as any method, and must not use the Wire.
type Session interface {
	// Ambiguous reports whether the meaning of text could depend on [Settings].
	// If so, the proxy makes sure of them first.
	Ambiguous(text []byte) bool
	// Parse judges a statement that is being prepared, and sets its Parsed.
	Parse(*Statement) *Refusal
	// Bind judges a statement that is about to run: a prepared one each time it
	// is bound, or a Query, which is not passed to Parse first.
	Bind(*Statement, Values) (Run, *Refusal)
	// Resume gives the run, and a statement that stands for it, for an Execute of
	// a portal that no Bind was judged for, such as a cursor.
	Resume(portal string) (Run, *Statement)
	// Start is called before each execution of a run, and may hold it back.
	// Unless it refuses, Finish follows exactly once, with the run that it returns.
	Start(Run, *Statement) (Run, *Refusal)
	// Overran is called once a run has lasted for its Overrun, and again at next
	// unless that is 0. release is called when the run ends.
	Overran(run Run, at time.Duration) (release func(), next time.Duration)
	// Stop gives the error for a run that has broken its terms.
	Stop(Run, *Statement, Breach) *Refusal
	// Finish is also called, as Rejected, for a Parse or Bind that the server fails.
	// The statement of a Query is nil unless its terms are [Terms.Guarded].
	Finish(Run, *Statement, Outcome)
	Close()
}

// Wire is what a Session may do with its connection during Parse, Bind and Start.
type Wire interface {
	// StepAside must come before the session waits for anything but the Wire, or
	// works for long on a short statement. Until then other connections wait too.
	StepAside()
	// Hold lets the client's earlier statements finish, then calls wait, unless the
	// server is going to skip or fail the run. wait must step aside if it does have
	// to wait. Its context ends with the connection, [ErrCancelled] or [ErrClientLeft].
	Hold(run Run, wait func(context.Context) error) error
	// Queued tells the client, during Hold, that its statement has to wait.
	Queued(notice string)
	// Tend must be called several times a second while a statement is queued. It
	// reports whether another session may be waiting for this one's locks.
	Tend() (blocking bool)
	// InTransaction reports, during Hold, whether the client has a transaction open.
	InTransaction() bool
	// Probe runs a query of our own, during Bind, and returns its one value. It
	// leaves the client's session as it was, and returns [ErrUnsafe] where that
	// cannot be promised.
	Probe(Probe) (answer []byte, took time.Duration, _ error)
	// Prepared and Portal return the statement that the server holds under name, or nil.
	Prepared(name string) *Statement
	Portal(name string) *Statement
}

// Errors of a Wire.
var (
	ErrCancelled  = errors.New("the client cancelled the statement")
	ErrClientLeft = errors.New("the client left")
	ErrUnsafe     = errors.New("a probe here could change what the client gets")
	ErrLocked     = errors.New("the probe met a lock")
)

// Probe is a query that runs read-only in the client's session, and is rolled back.
type Probe struct {
	SQL []byte
	// Values are its parameters.
	Values  Values
	Timeout time.Duration
	// SetsUp is as in [Effects], for the client's message.
	SetsUp bool
}

// Settings are the server's parameters that change how text is read.
type Settings struct {
	// Encoding is the server's name for the encoding of the client's text.
	Encoding string
	// BackslashEscapes is true when standard_conforming_strings is off.
	BackslashEscapes bool
}

// Statement is the text of a Query or a Parse.
type Statement struct {
	// Text is on loan for a Query.
	Text     []byte
	Settings Settings
	// Parsed is what the session has made of the text. Only Parse, Bind and Start may use it.
	Parsed Run
	// Query, for a PREPARE, is the statement inside it, which is what a Bind runs.
	Query *Statement

	// parameterTypes are as in Parse, with their count. describedTypes are those
	// that the server then chose, if the client asked, and are guarded by the ledger.
	parameterTypes, describedTypes []byte
}
