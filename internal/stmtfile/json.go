package stmtfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonFile reads JSON objects. A log may hold other programs' lines, which are
// skipped. In a recording they are errors, since a verdict would silently go missing.
type jsonFile struct {
	*Reader
	decoder           objectDecoder
	isLog, hasRecords bool
	firstFault        error
}

var (
	// jsonList starts a document whose objects are in an array, as the clouds' tools print them.
	jsonList   = regexp.MustCompile(`^\s*(?:\[|\{\s*"(?:events|records|entries)"\s*:\s*\[)`)
	jsonIndent = regexp.MustCompile(`^\s*\{\s*\n`)
)

func (r *Reader) readJSON() (err error) {
	f := jsonFile{Reader: r}
	if head := r.in.peek(sniffBytes); jsonList.Match(head) || jsonIndent.Match(head) {
		err = f.readDocument(jsonList.Match(head))
	} else {
		err = r.eachLine(f.addObject)
	}
	if err != nil || f.isLog {
		return err
	}
	return f.firstFault
}

// readDocument streams objects that are not one to a line.
func (f *jsonFile) readDocument(isList bool) error {
	limit := io.LimitedReader{R: f.in}
	d := jsontext.NewDecoder(&limit, lenient...)
	for {
		limit.N = maxRecordBytes
		var object []byte
		var err error
		if parent, _ := d.StackIndex(d.StackDepth()); d.PeekKind() == '{' && (parent == '[' || !isList) {
			object, err = d.ReadValue()
		} else {
			_, err = d.ReadToken()
		}
		line := f.in.line - countLines(d.UnreadBuffer()) - countLines(object)
		switch {
		case limit.N == 0:
			return errTooLong(line)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return errorAt(line, "the JSON is damaged or cut short after this line: export it again")
		case object != nil:
			if err := f.addObject(piece{line: line, text: object}); err != nil {
				return err
			}
		}
	}
}

func (f *jsonFile) addObject(p piece) error {
	if isBlank(p.text) {
		return nil
	}
	o, err := f.decoder.decode(bytes.TrimSpace(p.text))
	switch {
	case err != nil:
	case o[fieldSQL] != nil:
		if f.hasRecords = true; f.firstFault != nil && !f.isLog {
			return f.firstFault
		}
		return f.addRecording(o, p.line, false)
	case o[fieldEvent] != nil:
		f.isLog = true
		return f.addEvent(p)
	case f.hasRecords && !f.isLog:
	default:
		if isLog, err := f.addLogFields(o, p, 1); isLog {
			f.isLog = true
			return err
		}
	}
	fault := errorAt(p.line, "%w", cmp.Or(err, errNoSQL))
	if f.hasRecords && !f.isLog {
		return fault
	}
	f.firstFault = cmp.Or(f.firstFault, fault)
	return f.addLine(p)
}

func (f *jsonFile) addEvent(p piece) error {
	var e struct {
		User  struct{ Name string }
		Event struct {
			RiskScore float64 `json:"risk_score"`
		}
		Rule   struct{ Name string }
		Pgmoat struct{ Shape struct{ ID, Text string } }
	}
	f.hint = "it is an event log, which holds shapes for `pgmoat learn` but no SQL"
	if f.options.Events {
		f.hint = "none of its events is about a statement"
		if json.Unmarshal(p.text, &e) == nil && e.Pgmoat.Shape.Text != "" {
			event := Event{ShapeText: e.Pgmoat.Shape.Text, ShapeID: e.Pgmoat.Shape.ID, Score: e.Event.RiskScore, Rule: e.Rule.Name}
			return f.emit(&Record{Line: p.line, User: e.User.Name, Event: &event})
		}
	}
	f.skipped++
	return nil
}

var (
	errNoObject  = errors.New("not a JSON object on one line: JSON Lines holds one for each line")
	errNoSQL     = errors.New(`this line has no "sql" field: write {"sql": "SELECT ..."}`)
	errSQLNoText = errors.New(`"sql" must be a string`)

	lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	// containers are the members in which platforms put a log's fields.
	containers = map[string]bool{"record": true, "audit": true, "properties": true, "jsonPayload": true, "protoPayload": true, "request": true, "_source": true}
)

// jsonName is a field's name, and its place in [fieldNames].
type jsonName struct {
	field field
	rank  int
}

var jsonNames = func() map[string]jsonName {
	all := map[string]jsonName{}
	for f, names := range fieldNames {
		for rank, name := range names {
			all[name] = jsonName{field(f), rank}
		}
	}
	return all
}()

// objectDecoder reads an object in one pass and without allocating, which is
// three times as fast as encoding/json.
type objectDecoder struct {
	fields   fields
	ranks    [fieldCount]int
	decoder  jsontext.Decoder
	source   bytes.Buffer
	unquoted []byte
}

// decode lends the fields of an object with no space around it.
func (d *objectDecoder) decode(object []byte) (*fields, error) {
	d.fields, d.source, d.unquoted = fields{}, *bytes.NewBuffer(object), d.unquoted[:0]
	d.decoder.Reset(&d.source, lenient...)
	err := d.readMembers(object, 0)
	if err == nil && d.decoder.InputOffset() != int64(len(object)) {
		err = errNoObject
	}
	return &d.fields, err
}

func (d *objectDecoder) readMembers(object []byte, depth int) error {
	const deepest, ranksPerDepth = 3, 100
	if token, err := d.decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return errNoObject
	}
	for d.decoder.PeekKind() != '}' {
		quoted := d.next(object)
		if quoted == nil {
			return errNoObject
		}
		name := d.text(quoted)
		if d.decoder.PeekKind() == '{' && depth < deepest && containers[string(name)] {
			if err := d.readMembers(object, depth+1); err != nil {
				return err
			}
			continue
		}
		value := d.next(object)
		if value == nil {
			return errNoObject
		}
		n, known := jsonNames[string(name)]
		if !known && bytes.ContainsFunc(name, func(r rune) bool { return 'A' <= r && r <= 'Z' }) {
			n, known = jsonNames[string(bytes.ToLower(name))]
		}
		if n.rank += depth * ranksPerDepth; !known || d.fields[n.field] != nil && d.ranks[n.field] < n.rank || depth > 0 && n.field == fieldSQL {
			continue
		}
		switch d.ranks[n.field] = n.rank; {
		case value[0] == '"' && n.field != fieldPlan:
			d.fields[n.field] = d.text(value)
		case value[0] == 'n' && n.field != fieldMessage:
			d.fields[n.field] = nil
		case n.field == fieldSQL:
			return errSQLNoText
		default:
			d.fields[n.field] = value
		}
	}
	if _, err := d.decoder.ReadToken(); err != nil {
		return errNoObject
	}
	return nil
}

// next returns the next name or value as it stands in the object, or nil if it is malformed.
func (d *objectDecoder) next(object []byte) []byte {
	value, err := d.decoder.ReadValue()
	if err != nil {
		return nil
	}
	end := int(d.decoder.InputOffset())
	return object[end-len(value) : end : end]
}

func (d *objectDecoder) text(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 && utf8.Valid(quoted) {
		return quoted[1 : len(quoted)-1]
	}
	start := len(d.unquoted)
	d.unquoted, _ = jsontext.AppendUnquote(d.unquoted, quoted) // what is not UTF-8 becomes U+FFFD
	return d.unquoted[start:len(d.unquoted):len(d.unquoted)]
}
