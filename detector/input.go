package detector

import (
	"bytes"
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// An excuse must rest on what input cannot supply: the text before its place, or
// a bound parameter. This file says where input could have entered a text.

// inputs is worked out on first use, since most statements need none of it.
type inputs struct {
	// before holds, for each token, the last literal from which input could reach it, or -1.
	before []int32
	uses   []uint8 // of each parameter, up to 2
	// swallowing is where the last comment starts that could hold the application's own text.
	swallowing uint32
}

func (in *inspector) findInputs() *inputs {
	t, all := in.t, &in.inputs
	if len(all.before) > 0 {
		return all
	}
	all.before, all.uses, all.swallowing = zeroed(all.before, len(t.Tokens)+1), zeroed(all.uses, len(t.Tokens)+1), 0
	for _, comment := range t.Comments {
		if comment.Flags&(sqltext.LineComment|sqltext.OddQuotes) != 0 || comment.Start < t.At(len(t.Tokens)-1).Start {
			all.swallowing = comment.Start
		}
	}
	for _, token := range t.Tokens {
		if token.Kind == sqltext.Param {
			*in.usesOf(token) = min(*in.usesOf(token)+1, 2)
		}
	}
	last := int32(-1)
	for i, token := range t.Tokens {
		if all.before[i] = last; in.isBound(token) {
			last = -1
		} else if token.IsLiteral() || token.IsValue() && t.At(i-1).Kind == sqltext.Operator {
			last = int32(i)
		}
	}
	all.before[len(t.Tokens)] = last
	return all
}

func (in *inspector) usesOf(parameter sqltext.Token) *uint8 {
	n, _, _ := sqltext.ExactNumber(in.t.Source(parameter)[1:])
	return &in.inputs.uses[int(min(n, float64(len(in.t.Tokens))))]
}

// isBound reports whether a token is a parameter that the application itself wrote. Input
// can copy one, but the text then has two, unless a comment swallows the other.
func (in *inspector) isBound(token sqltext.Token) bool {
	return token.Kind == sqltext.Param && *in.usesOf(token) == 1 && token.Start > in.inputs.swallowing
}

// afterValue reports whether input at a literal of the same clause could have added a condition.
func (in *inspector) afterValue(test *sqlsyntax.Node) bool {
	const deepest = 16
	whole := test
	for range deepest {
		parent := &in.nodes[whole.Parent]
		if parent.Kind < sqlsyntax.NodeNot || parent.Kind > sqlsyntax.NodeOr {
			return in.findInputs().before[test.From] >= whole.From || in.touchesValue(whole)
		}
		whole = parent
	}
	return true
}

// touchesValue reports whether only brackets and a joining word part a condition from a literal. Input
// can put more between them, so this is asked only of what reads nothing, and merely shows a scanner at work.
func (in *inspector) touchesValue(test *sqlsyntax.Node) bool {
	const farthest = 16
	at := in.findInputs().before[test.From]
	return at >= 0 && test.From-at <= farthest && !slices.ContainsFunc(in.t.Tokens[at+1:test.From], func(token sqltext.Token) bool {
		return nesting(token) == 0 && token.Kind != sqltext.CloseBracket && !token.Is(sqltext.KwAnd) && !token.Is(sqltext.KwOr) && !token.Is(sqltext.KwNot) && !token.Is(sqltext.KwHaving)
	})
}

// longestBuilt bounds the tokens that [inspector.beyondInput] reads on each side.
const longestBuilt = 256

// beyondInput reports whether no input could have added an arm to an OR. What the
// arms before it compare must be bound, or strings whose closing quotes are still in place.
func (in *inspector) beyondInput(or, arm *sqlsyntax.Node) bool {
	t, all := in.t, in.findInputs()
	var depths uint64 // of the strings, beside the arm's
	bound := false
	for i, depth := int(arm.From)-1, 0; i >= int(or.From) && !bound; i-- {
		switch token := t.Tokens[i]; {
		case token.Kind == sqltext.Number, int(arm.From)-i > longestBuilt, compares(token) && !in.isQuotedOrBound(i+1):
			return false
		case token.Kind == sqltext.String:
			depths |= depthBit(depth)
		default:
			depth, bound = depth-nesting(token), in.isBound(token)
		}
	}
	// A query builder qualifies or quotes its columns.
	first := in.pastBrackets(int(or.From))
	if !bound && t.At(first).Kind != sqltext.QuotedName && t.At(first+1).Kind != sqltext.Dot || all.swallowing > t.Tokens[or.From].Start {
		return false
	}
	// The application's quote would close a later string, within as many brackets.
	for i, depth := int(arm.From), 0; depths != 0 && i < len(t.Tokens) && !in.isBound(t.Tokens[i]); i++ {
		if depth += nesting(t.Tokens[i]); t.Tokens[i].Kind == sqltext.String && depths&depthBit(depth) != 0 || i-int(arm.From) > longestBuilt {
			return false
		}
	}
	return true
}

func depthBit(depth int) uint64 { return 1 << (depth & 63) }

func nesting(token sqltext.Token) int {
	switch token.Kind {
	case sqltext.Open:
		return 1
	case sqltext.Close:
		return -1
	}
	return 0
}

func compares(token sqltext.Token) bool {
	return token.Kind == sqltext.Operator || token.Is(sqltext.KwIn) || token.Is(sqltext.KwLike) || token.Is(sqltext.KwIlike) || token.Is(sqltext.KwBetween)
}

// isQuotedOrBound reports whether the operand at a token could not stand where input is a bare number.
func (in *inspector) isQuotedOrBound(i int) bool {
	token := in.t.At(in.pastBrackets(i))
	if token.Kind != sqltext.String {
		return in.isBound(token)
	}
	text := bytes.TrimSpace(in.contents(token))
	_, _, number := sqltext.ExactNumber(text)
	return !number && (isWording(text) || isDate(text))
}

func (in *inspector) pastBrackets(i int) int {
	for in.t.At(i).Kind == sqltext.Open || in.t.At(i).Is(sqltext.KwNot) {
		i++
	}
	return i
}
