package stmtfile

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

const (
	// scriptWindow is how much is lexed at a time. It doubles until a statement fits.
	scriptWindow = 4 << 10
	// maxInterruptions bounds how often one statement is lexed again.
	maxInterruptions = 100
)

// script splits SQL as psql does.
type script struct {
	*Reader
	text   sqltext.Text
	record Record
	// taken is how much of text has been consumed from the input.
	taken int
	// interruptions counts the backslash commands inside the present statement.
	interruptions int
}

func (r *Reader) readScript() error {
	s := script{Reader: r}
	for window := scriptWindow; len(r.in.peek(1)) > 0; {
		text := r.in.peek(window)
		if err := s.text.Lex(text, s.record.Dialect); err != nil {
			return errorAt(r.in.line, "%w", err)
		}
		s.taken = 0
		changed, err := s.split(len(text) < window)
		switch {
		case err != nil:
			return err
		case changed || s.taken > 0:
			window = scriptWindow
		case window >= maxRecordBytes:
			return errTooLong(r.in.line)
		default:
			window *= 2
		}
	}
	return nil
}

func (s *script) takeTo(offset uint32) []byte {
	taken := s.in.take(int(offset) - s.taken)
	s.taken = int(offset)
	return taken
}

func (s *script) isBackslash(token sqltext.Token) bool {
	return token.Kind == sqltext.Other && token.End > token.Start && s.text.SQL[token.Start] == '\\'
}

// split emits the whole statements of the lexed text. It stops early, and says
// so, at anything after which the rest must be lexed anew.
func (s *script) split(last bool) (changed bool, err error) {
	t, first := &s.text, -1
	var joined []uint32
	for _, statement := range t.Statements() {
		if first < 0 {
			first, joined = statement.From, joined[:0]
			s.takeTo(t.Tokens[first].Start)
		}
		for i := statement.From; i < statement.To; i++ {
			if token := t.Tokens[i]; !s.isBackslash(token) {
				continue
			} else if next := t.At(i + 1); next.Kind != sqltext.Semicolon || next.Start != token.End {
				return true, s.backslashCommand(int(token.Start) - s.taken)
			}
			joined = append(joined, t.Tokens[i].Start)
		}
		if statement.To == len(t.Tokens) || s.isBackslash(t.At(statement.To-1)) {
			continue
		}
		for _, offset := range joined {
			t.SQL[offset] = ' '
		}
		s.record.Line, first = s.in.line, -1
		if err := s.send(s.takeTo(t.Tokens[statement.To].End)); err != nil {
			return false, err
		}
		if readsStdin(t, statement) {
			return true, s.skipCopyData()
		}
		if s.followSetting(statement) {
			return true, nil
		}
	}
	switch {
	case last && first >= 0:
		for _, offset := range joined {
			t.SQL[offset] = ' '
		}
		s.record.Line = s.in.line
		return true, s.send(s.takeTo(uint32(len(t.SQL))))
	case last:
		s.takeTo(uint32(len(t.SQL)))
	case first < 0 && len(t.Comments) > 0:
		s.takeTo(max(t.Comments[len(t.Comments)-1].Start, uint32(s.taken)))
	}
	return false, nil
}

func (s *script) send(sql []byte) error {
	s.record.SQL, s.interruptions = bytes.TrimSpace(sql), 0
	return s.emit(&s.record)
}

func named(t *sqltext.Text, i int, name string) bool {
	token := t.At(i)
	return token.Kind == sqltext.Bare && bytes.EqualFold(t.Source(token), []byte(name))
}

// copyDirection returns the index of the FROM or TO of a COPY, or to.
func copyDirection(t *sqltext.Text, from, to int) int {
	for i := from; i < to; i++ {
		if t.Tokens[i].Kind == sqltext.Open {
			i = t.Closing(i, to)
		} else if named(t, i, "from") || named(t, i, "to") {
			return i
		}
	}
	return to
}

func readsStdin(t *sqltext.Text, statement sqltext.Statement) bool {
	if statement.Command != sqltext.CmdCopy {
		return false
	}
	i := copyDirection(t, statement.From, statement.To)
	return named(t, i, "from") && named(t, i+1, "stdin")
}

// skipCopyData passes the rows, which start on the next line and end at `\.`.
func (s *script) skipCopyData() error {
	line, err := s.in.readLine()
	rest := bytes.Clone(bytes.TrimSpace(line))
	const longestEnd = 80
	for first, ended := s.in.line, false; !ended; s.in.skipLine() {
		head := s.in.peek(longestEnd)
		start, _, _ := bytes.Cut(head, []byte{'\n'})
		ended = len(head) == 0 || string(bytes.TrimRight(start, " \t\r")) == `\.`
		if len(head) == 0 {
			s.skipped += s.in.line - first // with no end mark, these may have been statements
		}
	}
	if len(rest) > 0 && !bytes.HasPrefix(rest, []byte("--")) {
		s.in.putBack(append(rest, '\r')) // ends a comment without adding a line
	}
	return err
}

// followSetting reports whether the statement changes how strings are read.
func (s *script) followSetting(statement sqltext.Statement) bool {
	t := &s.text
	const setting = "standard_conforming_strings"
	if statement.Command != sqltext.CmdSet || !named(t, statement.From+1, setting) && !named(t, statement.From+2, setting) {
		return false
	}
	value := strings.Trim(strings.ToLower(string(t.Source(t.Tokens[statement.To-1]))), "'")
	s.record.Dialect.BackslashEscapes = slices.Contains([]string{"off", "false", "no", "0"}, value)
	return true
}

var (
	commandName = regexp.MustCompile(`^\\(\w+|.?)`)
	// sendingCommands send the statement typed so far.
	sendingCommands = []string{"g", "gx", "gset", "gexec", "gdesc", "watch", "crosstabview", "parse", "sendpipeline"}
	// commandArguments matches up to the next backslash outside quotes.
	commandArguments = regexp.MustCompile("^(?:[^\\\\'\"`]|'(?:[^'\\\\]|\\\\.)*'?|\"[^\"]*\"?|`[^`]*`?)*(?:\\\\\\\\)?")
)

// backslashCommand handles the psql command at the given offset in the input.
// What precedes it is the statement typed so far.
func (s *script) backslashCommand(at int) error {
	end, err := s.in.lineEnd(at)
	if err != nil {
		return err
	}
	line := trimLineBreak(s.in.unread()[at:end])
	name := string(commandName.FindSubmatch(line)[1])
	arguments := line[1+len(name):]
	if name != "copy" && name != "!" {
		arguments = commandArguments.Find(arguments)
	}
	size := 1 + len(name) + len(arguments)
	s.record.Line = s.in.line
	switch {
	case at > 0 && slices.Contains(sendingCommands, name):
		return s.send(s.in.take(at + size)[:at])
	case name == "r" || name == "reset":
		s.in.take(at)
	case at > 0:
		if s.interruptions++; s.interruptions > maxInterruptions {
			return errorAt(s.in.line, "more than %d backslashes outside strings in one statement: if this is not a SQL script, give --format", maxInterruptions)
		}
		copy(line, bytes.Repeat([]byte{' '}, size))
		s.skipped++
		return nil
	case name == "copy":
		return s.clientCopy(s.in.take(size)[1:])
	case name == "c" || name == "connect":
		s.connect(strings.Fields(string(arguments)))
	}
	s.in.take(size)
	s.skipped++
	return nil
}

// connect follows `\connect database user`. A connection string leaves both unknown.
func (s *script) connect(arguments []string) {
	s.record.Dialect = sqltext.Dialect{}
	for i, target := range []*string{&s.record.Database, &s.record.User} {
		switch {
		case i >= len(arguments) || arguments[i] == "-":
		case strings.ContainsAny(arguments[i], "=:"):
			s.record.Database, s.record.User = "", ""
			return
		default:
			*target = strings.Trim(arguments[i], `"';`)
		}
	}
}

var copyTarget = regexp.MustCompile(`(?i)^\s*(?:program\s+)?('(?:[^']|'')*'|[^\s;]+)`)

// clientCopy emits the COPY that psql sends for \copy, which names no file.
func (s *script) clientCopy(command []byte) error {
	t := &s.text
	if err := t.Lex(command, s.record.Dialect); err != nil {
		return errorAt(s.in.line, "%w", err)
	}
	i := copyDirection(t, 0, len(t.Tokens))
	head, tail := command[:t.At(i).End], command[t.At(i).End:]
	target := copyTarget.Find(tail)
	if len(head) == 0 || target == nil {
		s.skipped++
		return nil
	}
	stream, inline := " STDOUT", false
	if named(t, i, "from") {
		stream, inline = " STDIN", named(t, i+1, "stdin")
	}
	if err := s.send(slices.Concat(head, []byte(stream), tail[len(target):])); err != nil || !inline {
		return err
	}
	return s.skipCopyData()
}
