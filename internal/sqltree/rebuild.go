package sqltree

import (
	"bytes"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// keptItems is more than the grammar asks of any list, as in NULLIF(a, b).
const keptItems = 8

// list is the comma-separated items inside one bracket.
type list struct {
	// The item being written starts at item, and the one before it at previous.
	previous, item int
	count          int
	// named is set once the item holds a word that could name something.
	named bool
}

// rebuilder writes tokens as SQL with the same structure and no values.
type rebuilder struct {
	out   []byte
	lists []list
}

func (b *rebuilder) reset(prefix string) {
	b.out = append(b.out[:0], prefix...)
	b.lists = append(b.lists[:0], list{item: len(b.out)})
}

func isValue(token sqltext.Token) bool {
	return token.Kind == sqltext.String || token.Kind == sqltext.Number || token.Kind == sqltext.Param
}

// add writes tokens [from, to), and stops once there is too much to parse.
func (b *rebuilder) add(t *sqlsyntax.Text, from, to int) {
	for i := from; i < to && len(b.out) <= maxSQLBytes; i++ {
		switch token, top := t.Tokens[i], &b.lists[len(b.lists)-1]; token.Kind {
		case sqltext.String:
			b.out = append(b.out, "''"...)
		case sqltext.Number:
			b.out = append(b.out, '1') // float(0) would not parse
		case sqltext.Param:
			b.out = append(b.out, "$1"...)
		case sqltext.Bare:
			b.out = t.AppendName(b.out, token)
			top.named = top.named || !token.IsValue() && !token.Is(sqltext.KwDefault) && t.At(i-1).Kind != sqltext.Cast
		case sqltext.QuotedName:
			name := bytes.ReplaceAll(t.AppendName(nil, token), []byte(`"`), []byte(`""`))
			b.out, top.named = append(append(append(b.out, '"'), name...), '"'), true
		case sqltext.Comma:
			b.endItem(top)
			continue
		case sqltext.Open, sqltext.OpenBracket:
			b.out = append(b.out, t.Source(token)...)
			b.lists = append(b.lists, list{item: len(b.out) + 1})
		case sqltext.Close, sqltext.CloseBracket:
			b.out = append(b.out, t.Source(token)...)
			if last := len(b.lists) - 1; last > 0 {
				b.lists[last-1].named = b.lists[last-1].named || top.named
				b.lists = b.lists[:last]
			}
		case sqltext.Other:
			b.out = append(b.out, '\\') // a syntax error, as the byte itself is
		default:
			if i > from && i+1 < to && isValue(t.Tokens[i-1]) && isValue(t.Tokens[i+1]) && isArithmetic(t, token) {
				i++ // a long sum of values is one value
				continue
			}
			b.out = append(b.out, t.Source(token)...)
		}
		b.out = append(b.out, ' ')
	}
}

func isArithmetic(t *sqlsyntax.Text, token sqltext.Token) bool {
	switch string(t.Source(token)) {
	case "+", "-", "*", "/", "||":
		return true
	}
	return false
}

// endItem drops an item of a long list if that loses no name: it has none, or it
// is a row like the one before. An item that starts with a word is kept even if
// it repeats, because a list of columns runs on into a list of tables.
func (b *rebuilder) endItem(l *list) {
	b.out = append(b.out, ", "...)
	item := b.out[l.item:]
	if l.count++; l.count > keptItems && (!l.named || item[0] == '(' && bytes.Equal(item, b.out[l.previous:l.item])) {
		b.out = b.out[:l.item]
	} else {
		l.previous, l.item = l.item, len(b.out)
	}
	// The bracket as a whole is named if any of its items was.
	if outer := len(b.lists) - 2; outer >= 0 && l.named {
		b.lists[outer].named = true
	}
	l.named = false
}
