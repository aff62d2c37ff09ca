package stmtfile

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

// An envelope is what syslog, a container runtime or a cloud puts around a
// server's log: text before each line, or a record around it. This file takes
// envelopes off, one inside another too, and knows nothing of what the log says.

// piece is a line of a log, or part of one, with what its envelopes said about it.
type piece struct {
	// line is its line in the file.
	line int
	text []byte
	// sender tells interleaved writers apart.
	sender []byte
	// chunk numbers the parts into which the server split a message for syslog, from 1.
	chunk int
	// depth counts the envelopes taken off.
	depth int
	// viaSyslog is set if control characters may have been escaped.
	viaSyslog bool
}

const (
	isoTime = `\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)?`
	colour  = `(?:\x1b\[[\d;]*m)?`
	// maxDepth is more envelopes than any pipeline adds.
	maxDepth = 6
	// dockerSplit is about where Docker splits a long line into records.
	dockerSplit = 16000
)

// wrapper is text before each line. Its first group is the sender; a second one says that the line goes on.
type wrapper struct {
	*regexp.Regexp
	// mark saves running the expression on most lines that it cannot match.
	mark     string
	isSyslog bool
}

var wrappers = []wrapper{
	{regexp.MustCompile(`^` + colour + `([\w.@-]+) +\|(?:\x1b\[0m | \x1b\[0m| |$)`), " |", false},      // docker compose logs, docker service logs
	{regexp.MustCompile(`^\[(pod/\S+)\] `), "[pod/", false},                                            // kubectl logs --prefix
	{regexp.MustCompile(`^` + isoTime + ` (stdout|stderr) (?:F|(P))(?: |$)`), " std", false},           // a Kubernetes node's files
	{regexp.MustCompile(`^<\d+>1 \S+ \S+ (\S+ \S+) \S+ (?:-|(?:\[[^\]]*\])+)(?:  ?|$)`), ">1 ", true},  // RFC 5424
	{regexp.MustCompile(`^\S[\w<>:.+ -]* ([\w./@-]+\[[\w.-]+\])(?::? \[[A-Z_]+\] |: |:$)`), "]", true}, // syslog, journalctl, Heroku
	{regexp.MustCompile(`^(?:` + isoTime + `|\w{3} +\d+ [\d:.]+) \S+ ([a-z][\w./-]*):(?: |$)`), ":", true},
	{regexp.MustCompile(`^` + isoTime + `()(?: |$)`), "T", false}, // --timestamps
}

var (
	chunkMark     = regexp.MustCompile(`^\[(\d+-)?(\d+)\](?: |$)`)
	syslogEscapes = strings.NewReplacer("#012#011", "\n\t", "#011", "\t", "#015", "\r")
)

// envelopes is the state of the lines being unwrapped.
type envelopes struct {
	// unfinished holds the start of a line for each sender whose runtime has split it.
	unfinished         map[string]*piece
	unfinishedBytes    int
	hasEnvelopeRecords bool
	decoders           [maxDepth]objectDecoder
}

// eachLine lends each line of the file, without its line break.
func (r *Reader) eachLine(visit func(piece) error) error {
	for {
		number := r.in.line
		text, err := r.in.readLine()
		if err != nil || len(text) == 0 {
			return err
		}
		if err := visit(piece{line: number, text: trimLineBreak(text)}); err != nil {
			return err
		}
	}
}

// addEnveloped reads the text of a record: a message, a line or part of a line.
func (r *Reader) addEnveloped(p piece) error {
	if p.depth++; len(p.sender) > 0 && string(p.text) == "null" || blob.Match(p.text[:min(len(p.text), 16)]) {
		r.miss(p.line, lostByJournal)
	}
	if !r.hasEnvelopeRecords && len(r.log.sessions) == 0 {
		r.hint = "no record has a field named sql, or a message that is a line of a server's log"
	}
	r.hasEnvelopeRecords = true
	// Only Docker names the stream so.
	goesOn := len(p.text) >= dockerSplit && bytes.IndexByte(p.text, '\n') < 0 && bytes.HasPrefix(p.sender, []byte("std"))
	return r.addPart(p, goesOn)
}

// addPart joins a line that a container runtime has split.
func (r *Reader) addPart(p piece, goesOn bool) error {
	if start := r.unfinished[string(p.sender)]; start != nil {
		start.text = append(start.text, p.text...)
		if r.unfinishedBytes += len(p.text); r.unfinishedBytes > maxRecordBytes {
			return errTooLong(start.line)
		}
		if goesOn {
			return nil
		}
		delete(r.unfinished, string(p.sender))
		r.unfinishedBytes -= len(start.text)
		p = *start
	} else if goesOn {
		p.text, p.sender = bytes.Clone(p.text), bytes.Clone(p.sender)
		r.unfinished[string(p.sender)] = new(p)
		r.unfinishedBytes += len(p.text)
		return nil
	}
	if startsCSVLogRow(p.text) {
		return r.readRows(newRowReader(bytes.NewReader(p.text), ',', p.line), csvlogHeader)
	}
	isFirst := true
	for line := range bytes.Lines(p.text) {
		// Inside a record, a line goes on from the last even if its tab was lost.
		p.text = trimLineBreak(line)
		if _, _, _, starts := cutSeverity(p.text); !isFirst && !starts && r.text.extend(p, '\n') {
			continue
		}
		if err := r.addLine(p); err != nil {
			return err
		}
		isFirst = false
	}
	return nil
}

// addLine takes a line's envelopes off, and passes it on to the log inside.
func (r *Reader) addLine(p piece) error {
	if p.viaSyslog && bytes.Contains(p.text, []byte("#01")) {
		p.text = []byte(syslogEscapes.Replace(string(p.text)))
	}
	if isIndented(p.text) || p.depth >= maxDepth {
		return r.addText(p)
	}
	if bytes.HasPrefix(p.text, []byte("{")) {
		if f, err := r.decoders[p.depth].decode(bytes.TrimSpace(p.text)); err == nil {
			if isLog, err := r.addLogFields(f, p, 1); isLog {
				return err
			}
		}
	}
	// An envelope ends before the server's own timestamp or severity.
	head := p.text[:min(len(p.text), 256)]
	if len(head) > timestampBytes && head[4] == '-' && head[10] == ' ' {
		if started, err := r.startKnown(p); started {
			return err
		}
	}
	if prefix, _, _, ok := cutSeverity(head); ok {
		head = prefix
	}
	for _, w := range wrappers {
		if !bytes.Contains(head, []byte(w.mark)) || w.mark == " |" && strings.Contains(r.options.LogPrefix, w.mark) {
			continue
		}
		if m := w.FindSubmatchIndex(head); m != nil {
			if m[3] > m[2] {
				p.sender = head[m[2]:m[3]]
			}
			p.text, p.viaSyslog, p.depth = p.text[m[1]:], w.isSyslog, p.depth+1
			if len(m) > 4 {
				return r.addPart(p, m[4] >= 0)
			}
			return r.addLine(p)
		}
	}
	if m := chunkMark.FindSubmatch(head[:min(len(head), 24)]); m != nil && p.depth > 0 {
		// Without syslog_sequence_numbers the mark is [2], which could be a prefix's process id.
		chunk, _ := strconv.Atoi(string(m[2]))
		if last := r.text.last(p.sender); m[1] != nil || chunk == 1 || last != nil && chunk == last.chunk+1 {
			p.text, p.chunk = p.text[len(m[0]):], chunk
		}
	}
	return r.addText(p)
}
