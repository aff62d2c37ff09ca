package stmtfile

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
)

// IncompleteError says that a file was read to its end, but that statements in
// it were probably skipped or cut.
type IncompleteError struct {
	Name string
	// Line and Cause are those of the first of so many Places.
	Line, Places int
	Cause        string
}

func (e *IncompleteError) Error() string {
	text := fmt.Sprintf("%s:%d: not every statement was read: %s", e.Name, e.Line, e.Cause)
	if e.Places > 1 {
		text += fmt.Sprintf(" (the first of %d places)", e.Places)
	}
	return text
}

const (
	logEverything = "log_min_duration_statement = 0"
	notInEnglish  = "the server's messages are not in English: set lc_messages = 'C'"
	lostByJournal = "journalctl has left out a message's text: give it --all"

	sqlCommand = `(?:select|insert|update|delete|with|merge|copy|call|do|begin|commit|set|create|alter|drop)\b`
	// translatedLead is what another language makes of `duration: 1 ms  execute name: `.
	translatedLead = `(?:\S+ ?[:：] ?[\d.,]+ ?\S+ +)?[^\s:：]+(?: [^\s:：]+)? ?[:：]\s*(?:/\*.*?\*/\s*)?`
)

var (
	translatedMessage = regexp.MustCompile(`(?i)^` + translatedLead + sqlCommand)
	blob              = regexp.MustCompile(`^\[\d+,\d+,`)
	statementEntry    = regexp.MustCompile(`LOG:  (?:00000: )?(?:duration|statement|execute|AUDIT)\b|STATEMENT:  `)
)

// holdsEntry reports whether a statement's entry seems to start within a prefix's length.
func holdsEntry(text []byte) bool {
	const restOfPrefix = 256 // an application's name has up to 63 bytes
	text = text[:min(len(text), restOfPrefix)]
	return bytes.Contains(text, []byte(":  ")) && statementEntry.Match(text)
}

// signsOfLoss are what a skipped line may hold if statements went with it.
var signsOfLoss = []struct {
	*regexp.Regexp
	// anySender is set if no other program would write that.
	anySender bool
	cause     string
}{
	{regexp.MustCompile(`Suppressed \d+ messages from \S*(?:postgres|patroni|docker)|from <\S*postgres.*(?:drop messages|messages lost)`), true,
		"the system's log has dropped messages: turn off its rate limit, or log to a file with logging_collector"},
	{regexp.MustCompile(`[\x01-\x06\x0e-\x1a\x1c-\x1f]`), false,
		"this line is not text, and may be a compressed file that was joined on: name each file, or use `zcat -f` in place of `cat`"},
	{regexp.MustCompile(`^\[[\d.]+\w+ blob data\]`), false, lostByJournal},
	{regexp.MustCompile(`(?:^|"|ms  |LOG:\W+)(?:(?:statement|execute [^\s:]+|AUDIT):[ \x{a0}]|duration:\W+\d+\.\d{3}\W+ms)|"error_severity"`), true,
		"this entry of the server's log is damaged, or is inside something that is not known: export the log's own lines, whole"},
	{regexp.MustCompile(`[\p{Lu}\p{Lo}] ?:  (?i:(?:` + translatedLead + `)?` + sqlCommand + `)`), true, notInEnglish},
	{regexp.MustCompile(`(?im)(?:^|\t)\W*(?:select\s+\D|(?:from|where|and|or|join|union|values|order by|group by)\s)`), false,
		"this line continues a statement, but its tab or the statement's start is missing: export whole messages, unchanged"},
}

// miss notes a place where statements were probably lost.
func (r *Reader) miss(line int, cause string) {
	if r.missed.Places++; r.missed.Places == 1 || line < r.missed.Line {
		r.missed.Line, r.missed.Cause = line, cause
	}
}

// skip passes over text that is no entry of the server's log.
func (r *Reader) skip(line, lines int, text []byte, fromServer bool) {
	r.skipped += lines
	text = text[:min(len(text), maxPrefixBytes)]
	if !fromServer && bytes.IndexByte(text, ':') < 0 && !bytes.Contains(text, []byte("messages")) {
		return
	}
	for _, sign := range signsOfLoss {
		if (fromServer || sign.anySender) && sign.Match(text) {
			r.miss(line, sign.cause)
			return
		}
	}
}

func (r *Reader) warn(warning string) {
	if !slices.Contains(r.warnings, warning) {
		r.warnings = append(r.warnings, warning)
	}
}

// finishLog passes on what still waits, and judges the log as a whole.
func (r *Reader) finishLog() error {
	for _, start := range r.unfinished {
		r.miss(start.line, "the file ends inside a line that the container runtime split: export it again")
	}
	if err := r.drain(0); err != nil {
		return err
	}
	if t := &r.text; t.ambiguous > 0 && t.clientsMayWrite {
		r.miss(t.ambiguous, "this line holds the start of another entry, so an application's name may be hiding a statement: "+
			"give --log-prefix if log_line_prefix has no %a, and otherwise log to csvlog or jsonlog")
	}
	const newestFirst = "the log is listed newest first: export it oldest first, as with `gcloud logging read --order=asc`"
	if t := &r.text; t.backward > 4*t.forward && t.hasSeparatedPieces && r.hasEnvelopeRecords {
		r.miss(1, newestFirst)
	} else if t.backward > 4*t.forward+1 {
		r.warn(newestFirst)
	}
	if r.log.failed > 0 && r.log.failed == r.records {
		r.warn("it holds only statements that failed: to log the others, set " + logEverything)
	}
	return nil
}
