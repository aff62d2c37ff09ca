package stmtfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// jsonObject has the fields of all three kinds of line.
type jsonObject struct {
	SQL      *string         `json:"sql"`
	User     loose           `json:"user"`
	Database loose           `json:"database"`
	Address  loose           `json:"address"`
	Label    loose           `json:"label"`
	MS       loose           `json:"ms"`
	Plan     json.RawMessage `json:"plan"`

	// PostgreSQL's jsonlog.
	Severity   loose `json:"error_severity"`
	Message    loose `json:"message"`
	Statement  loose `json:"statement"`
	DBName     loose `json:"dbname"`
	PID        loose `json:"pid"`
	RemoteHost loose `json:"remote_host"`

	// pgmoat's events.
	Timestamp loose `json:"@timestamp"`
}

type jsonEvent struct {
	User  struct{ Name string }
	Event struct {
		RiskScore float64 `json:"risk_score"`
	}
	Rule   struct{ Name string }
	Pgmoat struct{ Shape struct{ ID, Text string } }
}

// loose is any JSON value as text, so that a field of the wrong type matters
// only to the kind of line that uses it. It borrows from the line.
type loose []byte

func (l *loose) UnmarshalJSON(value []byte) (err error) {
	switch {
	case string(value) == "null":
	case value[0] != '"':
		*l = value
	case bytes.IndexByte(value, '\\') < 0:
		*l = value[1 : len(value)-1]
	default:
		var text string
		err = json.Unmarshal(value, &text)
		*l = loose(text)
	}
	return err
}

// jsonFile reads JSON Lines. A log may hold other programs' lines, or be cut at
// either end, and those lines are skipped. In a file of records they are
// errors, since a verdict would silently go missing.
type jsonFile struct {
	*Reader
	log               serverLog
	isLog, hasRecords bool
	firstFault        error
}

func (r *Reader) readJSON() error {
	f := jsonFile{Reader: r, log: newServerLog(r)}
	for {
		number := r.in.line
		line, err := r.in.readLine()
		if err != nil {
			return err
		}
		if len(line) == 0 {
			break
		}
		if line = bytes.TrimSpace(line); len(line) > 0 {
			if err := f.readObject(number, line); err != nil {
				return err
			}
		}
	}
	if f.isLog {
		return nil
	}
	return f.firstFault
}

func (f *jsonFile) readObject(number int, line []byte) error {
	var o jsonObject
	err := json.Unmarshal(line, &o)
	switch {
	case err != nil:
		return f.skip(errorAt(number, "%s", describeJSONFault(err)))
	case o.SQL != nil:
		if f.hasRecords = true; f.firstFault != nil && !f.isLog {
			return f.firstFault
		}
		record := Record{SQL: []byte(*o.SQL), Line: number, User: string(o.User), Database: string(o.Database)}
		if string(o.Plan) != "null" {
			record.Plan = o.Plan
		}
		if err := record.setFields(string(o.Label), string(o.MS), string(o.Address)); err != nil {
			return errorAt(number, "%w", err)
		}
		return f.emit(&record)
	case o.Severity != nil:
		f.isLog = true
		return f.log.add(&logEntry{
			line: number, lines: 1, process: o.PID, user: o.User, database: o.DBName, host: o.RemoteHost,
			severity: string(o.Severity), message: o.Message, statement: o.Statement,
		})
	case o.Timestamp != nil:
		f.isLog = true
		return f.readEvent(number, line)
	default:
		return f.skip(errorAt(number, `this line has no "sql" field: write {"sql": "SELECT ..."}`))
	}
}

func (f *jsonFile) skip(fault error) error {
	if f.hasRecords && !f.isLog {
		return fault
	}
	f.firstFault = cmp.Or(f.firstFault, fault)
	f.skipped++
	return nil
}

func describeJSONFault(err error) string {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return fmt.Sprintf("%q must be a string", mismatch.Field)
	}
	return "not a JSON object on one line: JSON Lines holds one for each line (`jq -c '.[]'` converts an array)"
}

func (f *jsonFile) readEvent(number int, line []byte) error {
	f.hint = "it is an event log, which holds shapes for `pgmoat learn` but no SQL"
	var e jsonEvent
	if f.options.Events {
		f.hint = "none of its events is about a statement"
		if json.Unmarshal(line, &e) == nil && e.Pgmoat.Shape.Text != "" {
			event := Event{ShapeText: e.Pgmoat.Shape.Text, ShapeID: e.Pgmoat.Shape.ID, Score: e.Event.RiskScore, Rule: e.Rule.Name}
			return f.emit(&Record{Line: number, User: e.User.Name, Event: &event})
		}
	}
	f.skipped++
	return nil
}

// setFields parses the optional fields that JSON Lines and CSV share.
func (r *Record) setFields(label, ms, address string) (err error) {
	switch strings.ToLower(strings.TrimSpace(label)) {
	case "":
	case "0", "0.0", "false":
		r.Label = Honest
	case "1", "1.0", "true":
		r.Label = Attack
	default:
		return errors.New("label must be 1 for an attack, 0 for an honest statement, or empty")
	}
	if ms = strings.ToLower(strings.TrimSpace(ms)); !slices.Contains([]string{"", "null", "na", "n/a", "nan"}, ms) {
		r.MS, err = strconv.ParseFloat(ms, 64)
		if r.HasMS = err == nil && r.MS >= 0 && !math.IsInf(r.MS, 0); !r.HasMS {
			return errors.New("ms must be a number of milliseconds such as 12.5, or empty")
		}
	}
	if address = strings.TrimSpace(address); address != "" {
		if r.Address, err = netip.ParseAddr(address); err != nil {
			return errors.New("address must be an IP address, or empty")
		}
	}
	return nil
}
