package stmtfile

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonObject has the fields of all three kinds of line, each as text whatever
// its type, so that a wrong type matters only to the kind that uses the field.
// One that is absent or null is nil. All are lent until the next line.
type jsonObject struct {
	sql, user, database, address, connection, label, ms, plan []byte
	// PostgreSQL's jsonlog.
	severity, message, statement, dbName, pid, remoteHost []byte
	// pgmoat's events.
	timestamp []byte
}

// field returns nil for a name that is not used.
func (o *jsonObject) field(name []byte) *[]byte {
	switch string(name) {
	case "sql":
		return &o.sql
	case "user":
		return &o.user
	case "database":
		return &o.database
	case "address":
		return &o.address
	case "connection":
		return &o.connection
	case "label":
		return &o.label
	case "ms":
		return &o.ms
	case "plan":
		return &o.plan
	case "error_severity":
		return &o.severity
	case "message":
		return &o.message
	case "statement":
		return &o.statement
	case "dbname":
		return &o.dbName
	case "pid":
		return &o.pid
	case "remote_host":
		return &o.remoteHost
	case "@timestamp":
		return &o.timestamp
	}
	for _, b := range name {
		if 'A' <= b && b <= 'Z' {
			return o.field(bytes.ToLower(name))
		}
	}
	return nil
}

var (
	errNoObject  = errors.New("not a JSON object on one line: JSON Lines holds one for each line (`jq -c '.[]'` converts an array)")
	errSQLNoText = errors.New(`"sql" must be a string`)
)

// objectDecoder reads a line in one pass and without allocating, which is three
// times as fast as encoding/json.
type objectDecoder struct {
	jsonObject
	decoder  jsontext.Decoder
	source   bytes.Buffer
	unquoted []byte
}

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// decode fills d.jsonObject from a line with no space around it.
func (d *objectDecoder) decode(line []byte) error {
	d.jsonObject, d.source, d.unquoted = jsonObject{}, *bytes.NewBuffer(line), d.unquoted[:0]
	d.decoder.Reset(&d.source, lenient...)
	if token, err := d.decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return errNoObject
	}
	for d.decoder.PeekKind() != '}' {
		name, value := d.next(line), d.next(line)
		if name == nil || value == nil {
			return errNoObject
		}
		switch field := d.field(d.text(name)); {
		case field == nil:
		case value[0] == 'n':
			*field = nil
		case value[0] != '"' && field == &d.sql:
			return errSQLNoText
		case value[0] != '"' || field == &d.plan:
			*field = value
		default:
			*field = d.text(value)
		}
	}
	if _, err := d.decoder.ReadToken(); err != nil || d.decoder.InputOffset() != int64(len(line)) {
		return errNoObject
	}
	return nil
}

// next returns the next name or value as it stands in the line, or nil if it is malformed.
func (d *objectDecoder) next(line []byte) []byte {
	value, err := d.decoder.ReadValue()
	if err != nil {
		return nil
	}
	end := int(d.decoder.InputOffset())
	return line[end-len(value) : end : end]
}

func (d *objectDecoder) text(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 && utf8.Valid(quoted) {
		return quoted[1 : len(quoted)-1]
	}
	start := len(d.unquoted)
	d.unquoted, _ = jsontext.AppendUnquote(d.unquoted, quoted) // what is not UTF-8 becomes U+FFFD
	return d.unquoted[start:len(d.unquoted):len(d.unquoted)]
}
