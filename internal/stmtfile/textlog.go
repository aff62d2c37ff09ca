package stmtfile

import (
	"bytes"
	"regexp"
	"slices"
)

// The server writes a message of its stderr log as a prefix, a severity and
// text, with a tab after each line break. This file puts messages together from
// lines, and notices lines that it cannot place.

var (
	primarySeverities = []string{"LOG", "ERROR", "WARNING", "NOTICE", "INFO", "DEBUG", "FATAL", "PANIC"}
	severities        = append([]string{"STATEMENT", "DETAIL", "HINT", "CONTEXT", "QUERY", "LOCATION", "BACKTRACE"}, primarySeverities...)
)

const (
	// maxPrefixBytes is far more than any log_line_prefix expands to.
	maxPrefixBytes = 1024
	// A message waits behind so many others, for its further lines and for word that a worker sent it.
	waitingMessages, waitingBytes = 256, 4 << 20
)

// cutSeverity splits the first line of a message around its `SEVERITY:  `.
func cutSeverity(line []byte) (prefix []byte, severity string, message []byte, ok bool) {
	const mark = ":  "
	for at, head := 0, line[:min(len(line), maxPrefixBytes)]; ; at++ {
		n := bytes.Index(head[at:], []byte(mark))
		if at += n; n < 0 {
			// Where a statement starts on its next line, the spaces may have been trimmed.
			prefix, ok = bytes.CutSuffix(line, []byte("STATEMENT:"))
			return prefix, "STATEMENT", nil, ok
		}
		for _, severity := range severities {
			if start := at - len(severity); start >= 0 && string(line[start:at]) == severity {
				return line[:start], severity, line[at+len(mark):], true
			}
		}
	}
}

// message is an entry that owns its text. One with no severity is not the server's, or not understood.
type message struct {
	logEntry
	sender []byte
	chunk  int
	// prefix is kept for a message in chunks, whose DETAIL or STATEMENT repeats it.
	prefix []byte
	// unknownPrefix may be an envelope's, and then the message's further lines look like another program's.
	unknownPrefix bool
	// fromServer is set if the sender has written messages with a severity.
	fromServer bool
}

// textLog is a queue of messages, since lines of several senders interleave.
type textLog struct {
	prefixes []logPrefix
	// isPadded is set if the prefix that was given may start with spaces.
	isPadded bool
	// ambiguous is the first line that may hide an entry. It counts only if clients may write in the prefix.
	ambiguous          int
	clientsMayWrite    bool
	queue              [waitingMessages]message
	first, size, bytes int
	// scratch receives the fields of a prefix.
	scratch logEntry
	// time is that of the last message. The counts tell a log that is listed newest first.
	time               []byte
	forward, backward  int
	hasSeparatedPieces bool
}

func (t *textLog) at(i int) *message { return &t.queue[(t.first+i)%waitingMessages] }

// last returns the sender's latest message. A line with no envelope continues anyone's.
func (t *textLog) last(sender []byte) *message {
	for i := t.size - 1; i >= 0; i-- {
		if m := t.at(i); len(sender) == 0 || bytes.Equal(m.sender, sender) {
			return m
		}
	}
	return nil
}

// cutIndent takes off the server's tab, or the spaces that journalctl or an editor made of it.
func cutIndent(text []byte) (rest []byte, isIndented bool) {
	for _, indent := range [...]string{"\t", "        ", "    "} {
		if len(text) >= len(indent) && string(text[:len(indent)]) == indent {
			return text[len(indent):], true
		}
	}
	return text, false
}

func isIndented(text []byte) bool {
	_, is := cutIndent(text)
	return is
}

// extend adds a piece to its sender's message, after the separator if that is not 0.
func (t *textLog) extend(p piece, separator byte) bool {
	m := t.last(p.sender)
	if m == nil {
		return false
	}
	before := len(m.message)
	if separator != 0 {
		m.message = append(m.message, separator)
		p.text, _ = cutIndent(p.text)
	}
	m.message, m.lines, m.chunk = append(m.message, p.text...), m.lines+1, max(m.chunk, p.chunk)
	t.bytes += len(m.message) - before
	t.hasSeparatedPieces = t.hasSeparatedPieces || p.line != m.line
	return true
}

// startKnown starts a message if the line has a prefix that is known.
func (r *Reader) startKnown(p piece) (started bool, err error) {
	prefix, severity, text, ok := cutSeverity(p.text)
	if r.text.scratch = (logEntry{}); !ok || !matchAny(r.text.prefixes, prefix, &r.text.scratch) {
		return false, nil
	}
	return true, r.start(p, severity, text, false)
}

var (
	serverTime = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:`)
	jsonMember = regexp.MustCompile(`":\s*["{\[]`)
)

func differOnlyInDigits(a, b []byte) bool {
	isDigit := func(r rune) bool { return '0' <= r && r <= '9' }
	return slices.EqualFunc(bytes.FieldsFunc(a, isDigit), bytes.FieldsFunc(b, isDigit), bytes.Equal)
}

// addText reads a line that has no envelope left.
func (r *Reader) addText(p piece) error {
	t := &r.text
	prefix, severity, text, starts := cutSeverity(p.text)
	last := t.last(p.sender)
	if p.chunk > 1 && (last == nil || last.chunk != p.chunk-1) {
		r.miss(p.line, "syslog has lost the part of the message before this one: turn off its rate limit, or log to a file with logging_collector")
	}
	switch {
	case t.bytes > maxRecordBytes+waitingBytes:
		return errTooLong(p.line)
	case isIndented(p.text) || p.chunk > 1 && len(p.text) == 0:
		if starts && p.text[0] == ' ' { // the server indents with a tab, so this may be a prefix's padding
			if t.isPadded && matchAny(t.prefixes, prefix, &logEntry{}) {
				break
			}
			if r.options.LogPrefix == "" && (last == nil || len(last.sender) == 0) && holdsEntry(p.text) {
				r.miss(p.line, "this line is indented, but reads like a new entry: if log_line_prefix starts with padding, give it as --log-prefix")
			}
			t.noteAmbiguity(p.line, p.text)
		}
		if starts = false; t.extend(p, '\n') {
			return nil
		}
	case p.chunk > 1 && (!starts || last != nil && !differOnlyInDigits(prefix, last.prefix)):
		if t.extend(p, 0) { // the server cut a long line here
			return nil
		}
	case isBlank(p.text):
		return nil
	}
	if t.scratch = (logEntry{}); starts && matchAny(t.prefixes, prefix, &t.scratch) {
		return r.start(p, severity, text, false)
	}
	if !starts || jsonMember.Match(prefix) { // damaged JSON
		return r.start(p, "", p.text, false)
	}
	// Behind an unknown envelope there may be a known prefix.
	if at := serverTime.FindIndex(prefix); at == nil || !matchAny(t.prefixes, prefix[at[0]:], &t.scratch) {
		t.scratch = guessPrefix(prefix)
	}
	return r.start(p, severity, text, true)
}

var workerExit = regexp.MustCompile(`^background worker "parallel worker" \(PID (\d+)\)`)

// start queues a message whose prefix is in scratch.
func (r *Reader) start(p piece, severity string, text []byte, unknownPrefix bool) error {
	t, e := &r.text, &r.text.scratch
	text = bytes.TrimPrefix(text, []byte("00000: ")) // log_error_verbosity = verbose
	if severity != "" {
		t.clientsMayWrite = t.clientsMayWrite || unknownPrefix || t.prefixes[0].namesApplication()
		t.noteAmbiguity(p.line, text)
	}
	if len(e.process) == 0 {
		e.process = p.sender
	}
	fromServer := severity != "" || len(p.sender) == 0
	if severity == "" || severity == "CONTEXT" {
		if last := t.last(p.sender); last != nil {
			last.isNested, fromServer = last.isNested || severity != "" && isInFunction(text), fromServer || last.fromServer
			if _, isStatement := cutStatement(withoutDuration(last.message)); severity == "" && last.unknownPrefix && isStatement {
				r.miss(p.line, "this line may continue a statement, behind text that is not known: strip what a tool puts before each line, or give --log-prefix")
			}
		}
	}
	if severity == "LOG" && bytes.HasPrefix(text, []byte("background worker ")) {
		for i, exit := 0, workerExit.FindSubmatch(text); exit != nil && i < t.size; i++ {
			t.at(i).isWorker = t.at(i).isWorker || bytes.Equal(t.at(i).process, exit[1])
		}
	}
	t.noteTime(e.time)
	if err := r.drain(waitingMessages - 1); err != nil {
		return err
	}
	m := t.at(t.size)
	*m = message{
		logEntry: logEntry{
			line: p.line, lines: 1, severity: severity, message: append(m.message[:0], text...), hasUnknownPrefix: e.hasUnknownPrefix,
			process: append(m.process[:0], e.process...), user: append(m.user[:0], e.user...),
			database: append(m.database[:0], e.database...), host: append(m.host[:0], e.host...),
		},
		sender: append(m.sender[:0], p.sender...), prefix: m.prefix[:0], chunk: p.chunk, unknownPrefix: unknownPrefix, fromServer: fromServer,
	}
	if p.chunk > 0 {
		prefix, _, _, _ := cutSeverity(p.text)
		m.prefix = append(m.prefix, prefix...)
	}
	if p.viaSyslog { // with syslog_split_messages off
		m.message = bytes.ReplaceAll(m.message, []byte("\n\t"), []byte("\n"))
	}
	t.size, t.bytes = t.size+1, t.bytes+len(m.message)
	return nil
}

func (t *textLog) noteAmbiguity(line int, text []byte) {
	if t.ambiguous == 0 && holdsEntry(text) {
		t.ambiguous = line
	}
}

func (t *textLog) noteTime(time []byte) {
	order := bytes.Compare(time, t.time)
	switch {
	case len(time) == 0 || order == 0:
		return
	case order < 0:
		t.backward++
	case len(t.time) > 0:
		t.forward++
	}
	t.time = append(t.time[:0], time...)
}

// drain passes on all but the latest messages.
func (r *Reader) drain(keep int) error {
	const keptBuffer = 16 << 10
	for t := &r.text; t.size > keep || t.bytes > waitingBytes; {
		m := t.at(0)
		t.first, t.size, t.bytes = (t.first+1)%waitingMessages, t.size-1, t.bytes-len(m.message)
		if m.severity == "" {
			r.skip(m.line, m.lines, m.message, m.fromServer)
		} else if err := r.log.add(m.logEntry); err != nil {
			return err
		}
		if cap(m.message) > keptBuffer {
			m.message = nil
		}
	}
	return nil
}
