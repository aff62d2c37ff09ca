package eventlog

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// appendText writes an event as one line for a person. Whatever a client or a
// file could have written is quoted, so that it cannot pass for another field.
func appendText(line []byte, e numbered) []byte {
	line = e.Time.AppendFormat(line, time.TimeOnly)
	line = fmt.Appendf(line, " %-15s %s", e.Action, Inert(e.Message))
	field := func(name, value string) {
		if value != "" {
			line = strconv.AppendQuoteToGraphic(fmt.Appendf(line, "  %s=", name), value)
		}
	}
	if c := e.Client; c != nil {
		field("user", c.User)
		field("database", c.Database)
		line = fmt.Appendf(line, "  from=%s", c.Address.Addr())
	}
	if e.Duration > 0 {
		line = fmt.Appendf(line, "  after=%s", e.Duration.Round(time.Millisecond))
	}
	field("reason", e.Reason)
	if s := e.Statement; s != nil {
		if s.Injection {
			line = fmt.Appendf(line, "  score=%.2f", s.Score)
			field("by", s.DecidedBy)
		}
		field("sql", s.Text)
		field("suspect", s.Span)
		field("usual", s.Usual)
		field("place", s.Place)
		if len(s.Reasons) > 1 {
			field("also", strings.Join(s.Reasons[1:], "; "))
		}
		field("allow", s.AllowCommand)
	}
	field("remedy", e.Remedy)
	return fmt.Appendf(line, "  event=%s\n", e.ID)
}
