package sqltext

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
		case token.Kind == Comma && !inRow:
			return i
		case token.Kind == Open && i == start, token.Kind == Close && inRow:
			inRow = !inRow
		case token.IsValue(), token.Kind == Param, token.Kind == Comma, token.Kind == Cast, token.Is(KwDefault):
		case token.IsName() && p.tokens[i-1].Kind == Cast:
		case token.Kind == Operator && p.t.isSign(i):
		default:
			return 0
		}
	}
	return 0
}

// isSign reports whether token i is the + or - of the number after it.
func (t *Text) isSign(i int) bool {
	token, before := t.Tokens[i], t.At(i-1)
	if b := t.SQL[token.Start]; token.End != token.Start+1 || b != '-' && b != '+' || t.At(i+1).Kind != Number {
		return false
	}
	switch before.Kind {
	case Operator, Open, OpenBracket, Comma, Colon:
		return true
	case Bare:
		return roles[before.Word] == roleStop && !before.Is(KwEnd) || before.Is(KwBetween) || before.Is(KwNot)
	}
	return false
}
