package stmtfile

import (
	"bufio"
	"bytes"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
)

// logEntry is one message of a server's log, in any of its three formats.
type logEntry struct {
	line, lines                         int
	time, process, user, database, host []byte
	severity                            string
	message                             []byte
	// statement is the one that was running, which an error's entry repeats, or that pgaudit names.
	statement           []byte
	auditID, auditSubID []byte
	// isNested is set for an entry from inside a function.
	isNested, isWorker, hasUnknownPrefix bool
}

// Past these limits sessions are forgotten, which can only lose a role's name
// or count a statement twice.
const maxSessions, maxSessionBytes = 100_000, 32 << 20

// stage is a moment at which a statement may be logged.
type stage uint8

const (
	started   stage = iota + 1 // log_statement
	audited                    // pgaudit
	explained                  // auto_explain
	ended                      // log_min_duration_statement, or an error
)

// serverLog finds each of the clients' statements once, however often it is logged.
type serverLog struct {
	*Reader
	sessions     map[string]*session
	sessionBytes int
	// namesRoles is set once an entry has named its role.
	namesRoles bool
	failed     int
	// audits are the hashes of the statements last audited.
	audits   [256]uint64
	auditRow bufio.Reader
}

type session struct {
	process, user, database, host string
	address                       netip.Addr
	// severity is that of the message that a STATEMENT line would belong to.
	severity  string
	inEnglish bool
	// sql is the last statement, logged first and last at these stages.
	sql, auditID []byte
	first, last  stage
	isTimed      bool
}

var (
	connectionReceived   = regexp.MustCompile(`^connection received: host=(\S+)`)
	connectionAuthorized = regexp.MustCompile(`^connection authorized: user=(.*?) database=(.*?)(?: application_name=| SSL | GSS |$)`)
)

// sessionOf falls back on what log_connections said for facts that a prefix lacks.
func (l *serverLog) sessionOf(e *logEntry) *session {
	s := l.sessions[string(e.process)]
	if s == nil {
		if len(l.sessions) >= maxSessions || l.sessionBytes > maxSessionBytes {
			clear(l.sessions)
			l.sessionBytes = 0
		}
		s = &session{process: string(e.process)}
		l.sessions[s.process] = s
	}
	l.namesRoles = l.namesRoles || len(e.user) > 0
	// Without a process id, nothing ties one line to the next.
	if len(e.process) == 0 {
		s.user, s.database, s.host, s.address = "", "", "", netip.Addr{}
	} else if bytes.HasPrefix(e.message, []byte("connection ")) {
		if parts := connectionReceived.FindSubmatch(e.message); parts != nil {
			*s, e.host = session{process: s.process, sql: s.sql}, parts[1]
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

// add takes a copy, since it points some fields into the message, and the caller reuses their buffers.
func (l *serverLog) add(entry logEntry) (err error) {
	e := &entry
	s, before := l.sessionOf(e), l.records
	l.hint = "the server logs statements only if log_statement or log_min_duration_statement is set, and lc_messages must be English"
	l.record = Record{Line: e.line, User: s.user, Database: s.database, Address: s.address, Connection: s.process, Origin: FromLog}
	if e.severity == "STATEMENT" {
		e.statement = e.message
	} else if slices.Contains(primarySeverities, e.severity) {
		s.severity = e.severity
	}
	switch hasFailed := s.severity == "ERROR" || s.severity == "FATAL" || s.severity == ""; {
	case e.isWorker:
	case e.auditSubID != nil:
		err = l.addAudited(s, e)
	case hasFailed && len(e.statement) > 0:
		// Where entries name their role, one that names none is no client's.
		if len(e.user) > 0 || !l.namesRoles || e.hasUnknownPrefix || s.user != "" {
			err = l.report(s, e.statement, ended)
			l.failed += l.records - before
		}
	case !hasFailed && e.severity == s.severity || !slices.Contains(severities, e.severity):
		err = l.addMessage(s, e)
	}
	if l.records == before {
		l.skipped += e.lines
	} else if e.hasUnknownPrefix {
		l.warn("the lines' prefix is not known, so neither are roles and addresses: give --log-prefix, as `SHOW log_line_prefix` prints it")
	}
	return err
}

// report emits a statement, unless this is a later stage of the last one.
func (l *serverLog) report(s *session, sql []byte, at stage) error {
	// The extensions report the statements of one message one by one.
	isLater := s.last != 0 && (at > s.last || s.first == started && at != started && s.last != ended)
	if isLater && bytes.Contains(s.sql, bytes.Trim(sql, "; \n")) {
		return l.addDuration(s, at)
	}
	s.first, s.last, s.isTimed = at, at, l.record.HasMS
	if at != ended {
		l.sessionBytes -= cap(s.sql)
		s.sql = append(s.sql[:0], sql...)
		l.sessionBytes += cap(s.sql)
	}
	l.record.SQL = sql
	return l.emit(&l.record)
}

// addDuration gives the session's last statement its duration, if it is the first to be logged.
func (l *serverLog) addDuration(s *session, at stage) error {
	isNews := l.record.HasMS && !s.isTimed && s.last != 0 && s.last != ended
	if s.last, s.isTimed = at, s.isTimed || l.record.HasMS; !isNews || !l.options.LateDurations {
		return nil
	}
	l.record.IsLate = true
	return l.emit(&l.record)
}

func (l *serverLog) addMessage(s *session, e *logEntry) error {
	message := withoutDuration(e.message)
	if len(message) < len(e.message) {
		number, _, _ := bytes.Cut(e.message[len("duration: "):], []byte(" "))
		ms, err := strconv.ParseFloat(string(number), 64)
		l.record.MS, l.record.HasMS, s.inEnglish = ms, err == nil && 0 <= ms && ms < 1e12, true
	}
	sql, isStatement := cutStatement(message)
	s.inEnglish = s.inEnglish || isStatement
	switch {
	case isStatement && l.record.HasMS:
		return l.report(s, sql, ended)
	case isStatement:
		return l.report(s, sql, started)
	case l.record.HasMS && len(message) == 0:
		return l.addDuration(s, ended)
	case l.record.HasMS && bytes.HasPrefix(message, []byte("plan:")):
		return l.addExplained(s, e, message[len("plan:"):])
	case bytes.HasPrefix(message, []byte("AUDIT: ")):
		e.auditID, e.auditSubID, e.statement = l.cutAudit(message)
		return l.addAudited(s, e)
	case bytes.HasPrefix(message, []byte("disconnection: ")):
		l.sessionBytes -= cap(s.sql)
		delete(l.sessions, s.process)
	case !s.inEnglish && !e.isNested && (e.severity == "LOG" || !slices.Contains(severities, e.severity)) &&
		translatedMessage.Match(message[:min(len(message), maxPrefixBytes)]):
		l.miss(e.line, notInEnglish)
	}
	return nil
}

// isInFunction reads an entry's context, which may also just list a portal's parameters.
func isInFunction(context []byte) bool {
	return len(context) > 0 && !bytes.HasPrefix(bytes.TrimPrefix(context, []byte("unnamed ")), []byte("portal "))
}

func withoutDuration(message []byte) []byte {
	if !bytes.HasPrefix(message, []byte("duration: ")) {
		return message
	}
	_, rest, _ := bytes.Cut(message, []byte(" ms"))
	return bytes.TrimLeft(rest, " ")
}

// cutStatement leaves out parse and bind, which an execute follows, and further
// fetches from a portal.
func cutStatement(message []byte) (sql []byte, ok bool) {
	first, _, _ := bytes.Cut(message, []byte("\n"))
	lead, _, found := bytes.Cut(first, []byte(": "))
	if !found {
		lead, found = bytes.CutSuffix(first, []byte(":")) // its trailing space was trimmed
	}
	if found {
		sql = bytes.TrimPrefix(message[len(lead)+1:], []byte(" "))
	}
	executes := bytes.HasPrefix(lead, []byte("execute ")) && !bytes.HasPrefix(lead, []byte("execute fetch from "))
	return sql, found && (executes || string(lead) == "statement" || string(lead) == "received replication command")
}
