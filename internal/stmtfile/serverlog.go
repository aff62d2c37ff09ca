package stmtfile

import (
	"bytes"
	"hash/maphash"
	"net/netip"
	"regexp"
	"strconv"
)

// logEntry is one message of a server's log, in any of its three formats.
type logEntry struct {
	line, lines                   int
	process, user, database, host []byte
	severity                      string
	message                       []byte
	// statement is the one that was running, which an error's entry repeats.
	statement []byte
}

// Past these limits sessions are forgotten, which can only lose a role's name
// or count a failed statement twice.
const (
	maxSessions     = 100_000
	maxWaitingBytes = 2 * maxRecordBytes
)

// serverLog finds each statement once. The server may log it when it starts,
// when it is parsed, bound and finished, and again when it fails.
type serverLog struct {
	*Reader
	sessions     map[string]*session
	waitingBytes int
	seed         maphash.Seed
	record       Record
}

type session struct {
	process              string
	user, database, host string
	address              netip.Addr
	// running is the hash of the statement that was logged at its start, or 0.
	running uint64
	// waiting is that statement, kept for its duration if Options.Timed.
	waiting     []byte
	waitingLine int
}

func newServerLog(r *Reader) serverLog {
	return serverLog{Reader: r, sessions: map[string]*session{}, seed: maphash.MakeSeed()}
}

var (
	connectionReceived   = regexp.MustCompile(`^connection received: host=(\S+)`)
	connectionAuthorized = regexp.MustCompile(`^connection authorized: user=(.*?) database=(.*?)(?: application_name=| SSL | GSS |$)`)
)

// sessionOf falls back on what log_connections said for facts that a prefix lacks.
func (l *serverLog) sessionOf(e *logEntry) *session {
	s := l.sessions[string(e.process)]
	if s == nil {
		if len(l.sessions) >= maxSessions {
			l.forgetSessions()
		}
		s = &session{process: string(e.process)}
		l.sessions[s.process] = s
	}
	// Without a process id, nothing ties one line to the next.
	if len(e.process) == 0 {
		s.user, s.database, s.host, s.address = "", "", "", netip.Addr{}
	} else if bytes.HasPrefix(e.message, []byte("connection ")) {
		if parts := connectionReceived.FindSubmatch(e.message); parts != nil {
			*s, e.host = session{process: s.process}, parts[1]
		} else if parts := connectionAuthorized.FindSubmatch(e.message); parts != nil {
			e.user, e.database = parts[1], parts[2]
		}
	}
	update(&s.user, e.user)
	update(&s.database, e.database)
	if update(&s.host, e.host) {
		s.address, _ = netip.ParseAddr(s.host) // [local] and host names stay unknown
	}
	return s
}

func update(known *string, seen []byte) bool {
	if len(seen) == 0 || string(seen) == *known || string(seen) == "[unknown]" {
		return false
	}
	*known = string(seen)
	return true
}

func (l *serverLog) forgetSessions() {
	clear(l.sessions)
	l.waitingBytes = 0
}

func (l *serverLog) add(e *logEntry) error {
	s, before := l.sessionOf(e), l.records
	l.hint = "the server logs statements only if log_statement or log_min_duration_statement is set, and lc_messages must be English"
	l.record = Record{Line: e.line, User: s.user, Database: s.database, Address: s.address, Connection: s.process, Origin: FromLog}
	var err error
	switch {
	case e.severity == "LOG":
		err = l.addMessage(s, e)
	case (e.severity == "ERROR" || e.severity == "FATAL") && len(e.statement) > 0:
		counted := s.running == maphash.Bytes(l.seed, e.statement)
		l.finish(s)
		if l.record.SQL = e.statement; !counted && !l.options.Timed {
			err = l.emit(&l.record)
		}
	}
	if l.records == before {
		l.skipped += e.lines
	}
	return err
}

func (l *serverLog) finish(s *session) {
	l.waitingBytes -= len(s.waiting)
	s.running, s.waiting = 0, nil
}

func (l *serverLog) addMessage(s *session, e *logEntry) error {
	message := e.message
	if rest, ok := bytes.CutPrefix(message, []byte("duration: ")); ok {
		number, rest, _ := bytes.Cut(rest, []byte(" ms"))
		ms, err := strconv.ParseFloat(string(number), 64)
		l.record.MS, l.record.HasMS, message = ms, err == nil, bytes.TrimLeft(rest, " ")
	}
	sql, isStatement := cutStatement(message)
	switch {
	case isStatement:
		l.finish(s)
		if l.record.SQL = sql; l.record.HasMS {
			return l.emit(&l.record)
		}
		if s.running = maphash.Bytes(l.seed, sql); !l.options.Timed {
			return l.emit(&l.record)
		}
		s.waiting, s.waitingLine = bytes.Clone(sql), e.line
		if l.waitingBytes += len(sql); l.waitingBytes > maxWaitingBytes {
			l.forgetSessions()
		}
	case l.record.HasMS && len(message) == 0:
		l.record.SQL, l.record.Line = s.waiting, s.waitingLine
		if l.finish(s); l.record.SQL != nil {
			return l.emit(&l.record)
		}
	case bytes.HasPrefix(message, []byte("disconnection: ")):
		l.finish(s)
		delete(l.sessions, string(e.process))
	}
	return nil
}

// cutStatement leaves out parse and bind, which an execute follows, and further
// fetches from a portal.
func cutStatement(message []byte) (sql []byte, ok bool) {
	lead, sql, _ := bytes.Cut(message, []byte(": "))
	executes := bytes.HasPrefix(lead, []byte("execute ")) && !bytes.HasPrefix(lead, []byte("execute fetch from "))
	return sql, len(lead) < len(message) && (executes || string(lead) == "statement" || string(lead) == "received replication command")
}
