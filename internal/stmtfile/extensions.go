package stmtfile

import (
	"bytes"
	"encoding/csv"
	"hash/maphash"
	"html"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// cutAudit reads pgaudit's message, a row of CSV. The statement is nil if the row is damaged.
func (l *serverLog) cutAudit(message []byte) (id, subID, statement []byte) {
	const idColumn, subIDColumn, statementColumn = 1, 2, 7
	l.auditRow.Reset(bytes.NewReader(message))
	row, err := csv.NewReader(&l.auditRow).Read()
	if err != nil || len(row) <= statementColumn+1 {
		return nil, nil, nil
	}
	return []byte(row[idColumn]), []byte(row[subIDColumn]), []byte(row[statementColumn])
}

var auditSeed = maphash.MakeSeed()

// addAudited leaves out the entries for a statement's further tables, and for what its functions run.
func (l *serverLog) addAudited(s *session, e *logEntry) error {
	switch {
	case e.statement == nil:
		l.miss(e.line, "this entry of pgaudit is cut short: raise the size limit of whatever carries the log")
	case string(e.statement) == "<not logged>":
		l.miss(e.line, "pgaudit has left the statement out: set pgaudit.log_statement = on")
	case string(e.auditSubID) == "1" && !bytes.Equal(e.auditID, s.auditID):
		s.auditID, s.inEnglish = append(s.auditID[:0], e.auditID...), true
		// A parallel worker has no role, and starts by repeating its leader's statement.
		hash := maphash.Bytes(auditSeed, e.statement)
		if s.user == "" && string(e.auditID) == "1" && slices.Contains(l.audits[:], hash) {
			return nil
		}
		l.audits[l.records%len(l.audits)] = hash
		return l.report(s, e.statement, audited)
	}
	return nil
}

var (
	quotedPlan = regexp.MustCompile(`^[\s{"]*Query Text"?: ("(?:[^"\\]|\\.)*")`) // JSON and YAML
	xmlPlan    = regexp.MustCompile(`^\s*<explain[^>]*>\s*<Query-Text>([^<]*)<`)
)

// addExplained reads the statement in auto_explain's message, in any of its formats.
func (l *serverLog) addExplained(s *session, e *logEntry, plan []byte) error {
	var sql []byte
	if e.isNested {
		return nil
	} else if m := quotedPlan.FindSubmatch(plan); m != nil {
		sql, _ = jsontext.AppendUnquote(nil, m[1]) // what is not UTF-8 becomes U+FFFD
	} else if m := xmlPlan.FindSubmatch(plan); m != nil {
		sql = []byte(html.UnescapeString(string(m[1])))
	} else if sql = cutTextPlan(plan); sql == nil {
		l.miss(e.line, "this entry of auto_explain is cut short: export whole messages, unchanged")
		return nil
	}
	return l.report(s, sql, explained)
}

// cutTextPlan ends the query at the last line that looks like a plan's top node, which alone is not indented.
func cutTextPlan(plan []byte) []byte {
	sql, ok := bytes.CutPrefix(bytes.TrimSpace(plan), []byte("Query Text:"))
	for end := bytes.LastIndexByte(sql, '\n'); ok && end >= 0; end = bytes.LastIndexByte(sql, '\n') {
		line := sql[end+1:]
		if sql = sql[:end]; !bytes.HasPrefix(line, []byte(" ")) && bytes.Contains(line, []byte("  (cost=")) {
			if at := bytes.LastIndex(sql, []byte("\nQuery Parameters: $1 = ")); at >= 0 {
				sql = sql[:at]
			}
			return bytes.TrimPrefix(sql, []byte(" "))
		}
	}
	return nil
}
