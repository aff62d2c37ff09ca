package stmtfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

type jsonEvent struct {
	User  struct{ Name string }
	Event struct {
		RiskScore float64 `json:"risk_score"`
	}
	Rule   struct{ Name string }
	Pgmoat struct{ Shape struct{ ID, Text string } }
}

// jsonFile reads JSON Lines. A log may hold other programs' lines, or be cut at
// either end, and those lines are skipped. In a file of records they are
// errors, since a verdict would silently go missing.
type jsonFile struct {
	*Reader
	log               serverLog
	decoder           objectDecoder
	record            Record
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
	switch o, err := &f.decoder.jsonObject, f.decoder.decode(line); {
	case err != nil:
		return f.skip(errorAt(number, "%w", err))
	case o.sql != nil:
		if f.hasRecords = true; f.firstFault != nil && !f.isLog {
			return f.firstFault
		}
		f.record = Record{SQL: o.sql, Line: number, User: sameOr(f.record.User, o.user), Database: sameOr(f.record.Database, o.database), Plan: o.plan,
			Connection: sameOr(f.record.Connection, o.connection), Origin: FromRecording}
		if err := f.record.setFields(string(o.label), string(o.ms), string(o.address)); err != nil {
			return errorAt(number, "%w", err)
		}
		return f.emit(&f.record)
	case o.severity != nil:
		f.isLog = true
		return f.log.add(&logEntry{
			line: number, lines: 1, process: o.pid, user: o.user, database: o.dbName, host: o.remoteHost,
			severity: string(o.severity), message: o.message, statement: o.statement,
		})
	case o.timestamp != nil:
		f.isLog = true
		return f.readEvent(number, line)
	default:
		return f.skip(errorAt(number, `this line has no "sql" field: write {"sql": "SELECT ..."}`))
	}
}

// sameOr saves a copy of a name that the last record had too.
func sameOr(last string, name []byte) string {
	if last == string(name) {
		return last
	}
	return string(name)
}

func (f *jsonFile) skip(fault error) error {
	if f.hasRecords && !f.isLog {
		return fault
	}
	f.firstFault = cmp.Or(f.firstFault, fault)
	f.skipped++
	return nil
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
