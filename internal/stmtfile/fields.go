package stmtfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// field is something that a JSON object or a CSV row may give.
type field uint8

const (
	// Of a recording.
	fieldSQL field = iota
	fieldUser
	fieldDatabase
	fieldAddress
	fieldConnection
	fieldLabel
	fieldMS
	fieldPlan
	// Of a log's entry, or of an envelope, whose message is the log's text.
	fieldSeverity
	fieldMessage
	fieldStatement
	fieldHost
	fieldPort
	fieldContext
	fieldBackend
	fieldStream
	// Of pgaudit's entries, where a platform has taken them apart.
	fieldAuditID
	fieldAuditSubID
	fieldAuditChunks
	// These only tell what wrote the file.
	fieldStatistics
	fieldActivity
	fieldEvent
	fieldCount
)

// fieldNames lists, in lower case, the names of each field. The first that is present counts.
var fieldNames = [fieldCount][]string{
	fieldSQL:         {"sql"},
	fieldUser:        {"user", "usename", "user_name", "rolname"},
	fieldDatabase:    {"database", "datname", "database_name", "dbname"},
	fieldAddress:     {"address", "client_addr"},
	fieldConnection:  {"connection", "pid", "process_id", "databasesessionid"},
	fieldLabel:       {"label"},
	fieldMS:          {"ms"},
	fieldPlan:        {"plan"},
	fieldSeverity:    {"error_severity"},
	fieldMessage:     {"message", "@message", "event_message", "textpayload", "log"},
	fieldStatement:   {"query", "statement", "sentence", "query_text"},
	fieldHost:        {"remote_host", "connection_from"},
	fieldPort:        {"remote_port"},
	fieldContext:     {"context"},
	fieldBackend:     {"backend_type"},
	fieldStream:      {"_pid", "logstreamname", "@logstream", "stream"},
	fieldAuditID:     {"statement_id", "statementid"},
	fieldAuditSubID:  {"substatement_id", "substatementid"},
	fieldAuditChunks: {"chunkcount"},
	fieldStatistics:  {"queryid", "calls", "total_exec_time", "mean_exec_time", "total_time", "mean_time"},
	fieldActivity:    {"query_start", "backend_start", "state"},
	fieldEvent:       {"pgmoat"},
}

// fields holds lent values as text, whatever their type. One that is absent is nil.
type fields [fieldCount][]byte

// addLogFields reads an entry of a server's log, or an envelope. It reports false for anything else.
func (r *Reader) addLogFields(f *fields, at piece, lines int) (isLog bool, err error) {
	switch {
	case f[fieldSeverity] != nil || f[fieldAuditSubID] != nil:
		e := logEntry{
			line: at.line, lines: lines, process: f[fieldConnection], user: f[fieldUser], database: f[fieldDatabase], host: f[fieldHost],
			severity: cmp.Or(string(f[fieldSeverity]), "LOG"), message: f[fieldMessage], statement: f[fieldStatement],
			auditID: f[fieldAuditID], auditSubID: f[fieldAuditSubID],
			isNested: isInFunction(f[fieldContext]), isWorker: string(f[fieldBackend]) == "parallel worker",
		}
		// csvlog gives host:port, and jsonlog the host alone.
		if colon := bytes.LastIndexByte(e.host, ':'); colon >= 0 && f[fieldPort] == nil {
			e.host = e.host[:colon]
		}
		if chunks := string(f[fieldAuditChunks]); chunks != "" && chunks != "1" {
			r.miss(at.line, "the platform split this audit entry into chunks: replay the server's own log, with "+logEverything)
			return true, nil
		}
		return true, r.log.add(e)
	case f[fieldMessage] != nil:
		if at.text = f[fieldMessage]; f[fieldStream] != nil {
			at.sender = f[fieldStream]
		}
		return true, r.addEnveloped(at)
	default:
		return false, nil
	}
}

var parameter = regexp.MustCompile(`\$\d`)

// activityBytes is where pg_stat_activity cuts a statement by default.
const activityBytes = 1023

// addRecording emits a record of JSON Lines or CSV.
func (r *Reader) addRecording(f *fields, line int, decimalComma bool) error {
	last := &r.record
	r.record = Record{
		SQL: f[fieldSQL], Line: line, Origin: FromRecording,
		User: sameOr(last.User, f[fieldUser]), Database: sameOr(last.Database, f[fieldDatabase]), Connection: sameOr(last.Connection, f[fieldConnection]),
	}
	if !isBlank(f[fieldPlan]) {
		r.record.Plan = bytes.TrimSpace(f[fieldPlan])
	}
	if err := r.record.setFields(trimmed(f[fieldLabel]), trimmed(f[fieldMS]), trimmed(f[fieldAddress]), decimalComma); err != nil {
		return errorAt(line, "%w", err)
	}
	if f[fieldStatistics] != nil && parameter.Match(f[fieldSQL]) {
		r.miss(line, "pg_stat_statements has replaced the constants, which hides attacks and changes shapes: give the server's log, with "+logEverything)
	} else if f[fieldActivity] != nil && len(f[fieldSQL]) == activityBytes {
		r.miss(line, "pg_stat_activity has cut this statement: raise track_activity_query_size, or give the server's log")
	}
	return r.emit(&r.record)
}

func trimmed(value []byte) string { return strings.ToLower(string(bytes.TrimSpace(value))) }

// sameOr saves a copy of a name that the last record had too.
func sameOr(last string, name []byte) string {
	if name = bytes.TrimSpace(name); last == string(name) {
		return last
	}
	return string(name)
}

func (r *Record) setFields(label, ms, address string, decimalComma bool) (err error) {
	switch label {
	case "":
	case "0", "0.0", "0,0", "false":
		r.Label = Honest
	case "1", "1.0", "1,0", "true":
		r.Label = Attack
	default:
		return errors.New("label must be 1 for an attack, 0 for an honest statement, or empty")
	}
	if !slices.Contains([]string{"", "null", "na", "n/a", "nan"}, ms) {
		if r.MS, r.HasMS = parseMS(ms, decimalComma); !r.HasMS {
			return fmt.Errorf("ms must be a number of milliseconds such as 1234.5, or empty, not %.20q", ms)
		}
	}
	if address != "" {
		if r.Address, err = netip.ParseAddr(address); err != nil {
			return errors.New("address must be an IP address, or empty")
		}
	}
	return nil
}

var thousandsOrDecimals = regexp.MustCompile(`^[1-9]\d{0,2},\d{3}$`)

// parseMS takes the last of a point and a comma for the decimal mark. It refuses
// 1,234 unless the file is of the kind that has decimal commas.
func parseMS(text string, decimalComma bool) (float64, bool) {
	if comma := strings.LastIndexByte(text, ','); comma >= 0 {
		switch {
		case !decimalComma && thousandsOrDecimals.MatchString(text):
			return 0, false
		case comma > strings.LastIndexByte(text, '.'):
			text = strings.NewReplacer(".", "", ",", ".").Replace(text)
		default:
			text = strings.ReplaceAll(text, ",", "")
		}
	}
	ms, err := strconv.ParseFloat(text, 64)
	return ms, err == nil && ms >= 0 && !math.IsInf(ms, 0)
}
