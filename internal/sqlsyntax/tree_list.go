package sqlsyntax

import "github.com/pgmoat/pgmoat/internal/sqltext"

// comma steps over a comma and, in a long list, over the plain values and rows
// that follow it, so that bulk loads cost no nodes.
func (p *parser) comma(list *family) {
	for list.count >= listedValues {
		end := p.plainItemEnd(p.pos + 1)
		if end == 0 {
			break
		}
		p.pos = end
		list.marks |= Abridged
	}
	p.pos++
}

// plainItemEnd returns the index of the comma after the plain value, or row of
// them, that starts at token i. It returns 0 for any other item, and for the last.
func (p *parser) plainItemEnd(i int) int {
	for inRow, start := false, i; i < len(p.tokens); i++ {
		switch token := p.tokens[i]; {
		case token.Kind == sqltext.Comma && !inRow:
			return i
		case token.Kind == sqltext.Open && i == start, token.Kind == sqltext.Close && inRow:
			inRow = !inRow
		case token.IsValue(), token.Kind == sqltext.Param, token.Kind == sqltext.Comma, token.Kind == sqltext.Cast, token.Is(sqltext.KwDefault):
		case token.IsName() && p.tokens[i-1].Kind == sqltext.Cast:
		case token.Kind == sqltext.Operator && p.t.IsSign(i):
		default:
			return 0
		}
	}
	return 0
}
