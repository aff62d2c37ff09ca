package proxy

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgproto3"
)

// SQLSTATEs that pgmoat sends.
const (
	CodeBlocked            = "42501"
	CodeThrottled          = "53000"
	CodeCancelled          = "57014"
	CodeTooLarge           = "54000"
	CodeUnsupported        = "0A000"
	codeOutOfMemory        = "53200"
	codeTooManyConnections = "53300"
	codeProtocolViolation  = "08P01"
	CodeConnectionFailure  = "08006"
	CodeCannotConnect      = "57P03"
	codeAuthorization      = "28000"
	codeLockNotAvailable   = "55P03"
	codeShutdown           = "57P01"
	codeInternal           = "XX000"
)

// Refusal is an error for a client.
type Refusal struct { //nolint:errname // mostly a verdict, and an error only when it ends a connection
	Code string
	// Message follows "pgmoat: " in what the client sees.
	Message string
	// Hint is the remedy, where the client may know it.
	Hint string
	// Cause is for the operator alone.
	Cause   error
	EventID string
	// Fatal is set, by the time it is reported, if the refusal ends the connection.
	Fatal bool
	// Begin is the command that opens a transaction at the start of a refused
	// Query. It is still run, so that the transaction fails as it really would.
	Begin string
}

func refusef(code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (r *Refusal) withHint(hint string) *Refusal {
	r.Hint = hint
	return r
}

func (r *Refusal) withCause(cause error) *Refusal {
	r.Cause = cause
	return r
}

func (r *Refusal) Error() string {
	if r.EventID == "" {
		return "pgmoat: " + r.Message
	}
	return "pgmoat: " + r.Message + " (event " + r.EventID + ")"
}

func (r *Refusal) response(severity string) []byte {
	return encode(nil, &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: r.Code, Message: r.Error(), Hint: r.Hint,
	})
}

// word is sent in place of a refused statement. It is a syntax error in every
// state of a transaction, and puts the event's id in the server's log.
func (r *Refusal) word() string { return "pgmoat_refused_" + r.EventID }

// substituteParse stands for a Bind or Execute. A Bind to an unknown name would
// make a PgBouncer that tracks prepared statements hang up.
func (r *Refusal) substituteParse() *pgproto3.Parse {
	return &pgproto3.Parse{Name: privateName + "_refusal", Query: r.word()}
}

func (r *Refusal) substituteQuery() *pgproto3.Query {
	if r.Begin == "" {
		return &pgproto3.Query{String: r.word()}
	}
	// A syntax error would stop the BEGIN too.
	return &pgproto3.Query{String: r.Begin + "; SELECT '" + r.word() + "'::pg_catalog.int4"}
}
