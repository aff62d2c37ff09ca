package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/explain"
)

const (
	// rowWidth fits a terminal of 80 columns, whose own wrapping would part a row from its marks.
	rowWidth = 77
	// A longer statement is shown only near the ends of its spans, and near its own.
	wholeUpTo, nearEnds = 1200, 100
)

// markedRows prints rows of text, each with a row of carets if any of it is marked.
type markedRows struct {
	out         io.Writer
	text, marks strings.Builder
}

func (m *markedRows) add(text string, marked bool) {
	width, mark := uniseg.StringWidth(text), " "
	if m.marks.Len()+width > rowWidth {
		m.flush()
	}
	if marked {
		mark = "^"
	}
	m.text.WriteString(text)
	m.marks.WriteString(strings.Repeat(mark, width))
}

// makeRoom starts a new row if the first word of text would fit only there.
func (m *markedRows) makeRoom(text string) {
	word := text[:min(len(text), rowWidth)]
	if end := strings.IndexAny(word, " \n"); end >= 0 {
		word = word[:end]
	}
	if len(word) < rowWidth && m.marks.Len()+uniseg.StringWidth(word) > rowWidth {
		m.flush()
	}
}

// flush starts each row with a bar, so that no row of the statement can pass for carets or for a verdict.
func (m *markedRows) flush() {
	fmt.Fprintln(m.out, strings.TrimRight("| "+m.text.String(), " "))
	if marks := strings.TrimRight(m.marks.String(), " "); marks != "" {
		fmt.Fprintln(m.out, "  "+marks)
	}
	m.text.Reset()
	m.marks.Reset()
}

func printMarked(out io.Writer, sql string, spans []explain.Span) {
	ends := []int{0, len(sql)}
	for _, span := range spans {
		ends = append(ends, span.Start, span.End)
	}
	slices.Sort(ends)
	rows := &markedRows{out: out}
	for i := 0; i < len(sql); {
		marked := slices.ContainsFunc(spans, func(span explain.Span) bool { return span.Start <= i && i < span.End })
		next, _ := slices.BinarySearch(ends, i+1)
		if resume := ends[next] - nearEnds; len(sql) > wholeUpTo && i-ends[next-1] >= nearEnds && resume-i > nearEnds {
			for back := 0; back < utf8.UTFMax && !utf8.RuneStart(sql[resume]); back++ {
				resume--
			}
			rows.add(fmt.Sprintf("…[%d bytes]…", resume-i), marked)
			i = resume
			continue
		}
		r, size := utf8.DecodeRuneInString(sql[i:])
		if i > 0 && sql[i-1] == ' ' {
			rows.makeRoom(sql[i:])
		}
		switch {
		case r == '\n':
			rows.flush()
		case r == '\t':
			rows.add("  ", marked)
		case !strings.HasPrefix(sql[i:], "\r\n"):
			rows.add(eventlog.Inert(sql[i:i+size]), marked)
		}
		i += size
	}
	if rows.text.Len() > 0 {
		rows.flush()
	}
}
