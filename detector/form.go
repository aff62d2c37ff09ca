package detector

import (
	"fmt"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// The features of form say which words a text holds and which classes of token
// follow one another. They never see spacing, letter case or values.

// classNames are the classes of token. The first are the lexer's kinds, in its order.
var classNames = [...]string{
	"other", "name", "quoted_name", "string", "number", "param", "operator", "open", "close", "open_bracket",
	"close_bracket", "comma", "semicolon", "dot", "cast", "colon", "comment",
	"edge", "unterminated", "keyword", "equals", "star", "select", "from", "where", "logic", "union", "null", "unmatched",
}

const (
	classEdge = iota + uint(sqltext.Comment) + 1
	classUnterminated
	classKeyword
	classEquals
	classStar
	classSelect
	classFrom
	classWhere
	classLogic
	classUnion
	classNull
	classUnmatched // a bracket that closes nothing, or the end of a text that leaves one open

	classes = Feature(len(classNames))
	// nameBuckets is how many features share out all words by their hash, which
	// lets a model learn a user's own tables and functions.
	nameBuckets = 1024

	firstPair = Findings
	firstName = firstPair + classes*classes
	// FirstPaper is the first of the published features, which follow those of form.
	FirstPaper = firstName + nameBuckets
	// Features is the number of features of all three sorts.
	Features = FirstPaper + Feature(len(paperWords))
)

func formName(f Feature) string {
	if f >= FirstPaper {
		return fmt.Sprintf("paper:F%d", f-FirstPaper+1)
	}
	if f >= firstName {
		return fmt.Sprintf("word:%d", f-firstName)
	}
	pair := f - firstPair
	return "pair:" + classNames[pair/classes] + "," + classNames[pair%classes]
}

var keywordClasses = map[sqltext.Word]uint{
	sqltext.KwSelect: classSelect, sqltext.KwFrom: classFrom, sqltext.KwWhere: classWhere, sqltext.KwAnd: classLogic,
	sqltext.KwOr: classLogic, sqltext.KwUnion: classUnion, sqltext.KwNull: classNull,
}

func classOf(t *sqlsyntax.Text, token sqltext.Token) uint {
	switch {
	case token.Flags&sqltext.Unterminated != 0:
		return classUnterminated
	case token.Kind == sqltext.Bare && token.Word != 0:
		return max(keywordClasses[token.Word], classKeyword)
	case token.Kind == sqltext.Operator && string(t.Source(token)) == "=":
		return classEquals
	case token.Kind == sqltext.Operator && string(t.Source(token)) == "*":
		return classStar
	}
	return uint(token.Kind)
}

// addForm adds the features of the text's form to the set.
func addForm(t *sqlsyntax.Text, set *Set) {
	pair := func(a, b uint) { set.Add(firstPair + Feature(a)*classes + Feature(b)) }
	before, depth := classEdge, 0
	for _, token := range t.Tokens {
		class := classOf(t, token)
		switch {
		case token.Kind == sqltext.Open:
			depth++
		case token.Kind == sqltext.Close && depth > 0:
			depth--
		case token.Kind == sqltext.Close:
			pair(classEdge, classUnmatched)
		}
		pair(before, class)
		if before = class; token.Kind == sqltext.Bare || token.Kind == sqltext.Operator || token.Kind == sqltext.Other ||
			token.Kind == sqltext.QuotedName && class != classUnterminated {
			set.Add(firstName + Feature(t.NameHash(token)%nameBuckets))
		}
	}
	if n := len(t.Comments); n > 0 && t.Comments[n-1].Flags&sqltext.LineComment != 0 && int(t.Comments[n-1].End) == len(t.SQL) {
		pair(uint(sqltext.Comment), classEdge)
	}
	if depth > 0 {
		pair(classUnmatched, classEdge)
	}
	pair(before, classEdge)
}
