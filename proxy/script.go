package proxy

import (
	"bytes"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"
)

// script runs a Query that is under limits. The server would commit it before we
// had counted anything, so it is sent piece by piece, inside a transaction of ours
// wherever the client has none. The client sees the replies to one Query.
type script struct {
	// entry is the client's Query. The script's last message takes its place.
	entry  owed
	pieces []Piece
	// sent is how much of the text has gone, and tags how many statements that holds.
	sent, tags int
	// wrapped is set while our transaction is open, and offered while a piece that takes it over runs.
	wrapped, offered bool
}

var oneStatement = []Piece{{Statements: 1}}

// startScript is called once all before the Query has been answered.
func (f *frontend) startScript(entry *owed) error {
	f.script, f.fence = &script{entry: *entry, pieces: entry.terms.Pieces}, fenceAll|fenceLimited|fenceCopy
	if f.script.pieces == nil {
		f.script.pieces = oneStatement
	}
	if err := f.continueScript(); err != nil {
		return err
	}
	_, err := f.passFence()
	return err
}

// continueScript stages the next message, now that the last has been answered.
func (f *frontend) continueScript() error {
	s, l := f.script, &f.ledger
	l.Lock()
	settings := l.settings.forText()
	stopped, failed, idle := l.stopped, l.failed, !l.inBlock && l.status != statusFailed
	l.Unlock()
	s.wrapped, s.offered = s.wrapped && !idle && (failed || !s.offered), false
	entry := s.entry
	entry.ours, entry.continues = true, true
	switch {
	case stopped == nil && !failed && len(s.pieces) > 0:
		if text := entry.statement; settings != text.Settings && f.session.Ambiguous(text.Text[s.sent:]) {
			// The server would not read the rest as it was judged.
			entry.refusal = f.report(refusef(CodeUnsupported, "a Query under a limit on rows or bytes cannot change how its own later strings are read").
				withHint("Set client_encoding and standard_conforming_strings in a Query of their own."), nil)
			return f.stageMessage(encode(nil, &pgproto3.Query{String: entry.refusal.word()}), &entry)
		}
		return f.stagePiece(entry, idle)
	case stopped != nil && !failed && !s.wrapped && !idle:
		return f.stageMessage(encode(nil, &pgproto3.Query{String: stopped.word()}), &entry)
	}
	var last pgproto3.FrontendMessage = &pgproto3.Query{String: "COMMIT"}
	switch entry.continues, f.script = false, nil; {
	case !s.wrapped:
		entry.kind, last = msgSync, &pgproto3.Sync{}
	case stopped != nil || failed:
		entry.timed, last = binding{}, &pgproto3.Query{String: "ROLLBACK"}
	}
	f.fence = fenceAll | fenceLimited
	return f.stageMessage(encode(nil, last), &entry)
}

func (f *frontend) stagePiece(entry owed, idle bool) error {
	s, text := f.script, entry.statement.Text
	piece := s.pieces[0]
	// With our transaction out of the way, the server answers these as it would in an implicit one.
	if s.wrapped && (piece.Kind == Commits || piece.Kind == Undoes) {
		return f.stageMessage(encode(nil, &pgproto3.Query{String: map[PieceKind]string{Commits: "COMMIT", Undoes: "ROLLBACK"}[piece.Kind]}), &entry)
	}
	if s.pieces = s.pieces[1:]; len(s.pieces) == 0 {
		piece.End = len(text)
	}
	if piece.Kind == Work && idle {
		if err := f.stageMessage(encode(nil, &pgproto3.Query{String: "BEGIN"}), &entry); err != nil {
			return err
		}
		s.wrapped = true
	}
	// The client's own BEGIN takes over our transaction, as it would the server's implicit one.
	s.offered = s.wrapped && piece.Kind == TakesOver
	entry.ours, entry.quiet = false, s.offered
	if s.tags += piece.Statements; s.wrapped && piece.Kind == Work && len(s.pieces) == 0 {
		entry.lastTag = int32(s.tags)
	}
	// Spaces keep an error's position right, unless they would cost too much.
	var padding []byte
	if s.sent <= bufferSize {
		padding = bytes.Repeat([]byte{' '}, utf8.RuneCount(text[:s.sent]))
	}
	message := appendMessage(nil, msgQuery, padding, text[s.sent:piece.End], []byte{0})
	s.sent = piece.End
	return f.stageMessage(message, &entry)
}
