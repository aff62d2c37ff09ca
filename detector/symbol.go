package detector

import (
	"math/bits"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// A symbol is what the network sees of a token: its class and meaning, never
// its spelling or value. Model files name their symbols, so these may be
// reordered but never renamed.
type symbol = uint16

const (
	symUnknown symbol = iota // one that a model has not learned
	symStart
	symEnd
	symName
	symColumn
	symSecret
	symTable
	symCatalog
	symCredentials
	symNumberType
	symTextType
	symOtherType
	symCode
	symEqual
	symUnequal
	symCompare
	symConcat
	symStar
	symPlus
	symMinus
	symDivide
	symUnterminated
	symCut
	firstTruth // the rest are in the order of sqltext's truths, kinds and words, and of traits
	firstKind  = firstTruth + symbol(sqlsyntax.TruthNull) + 1
	firstCall  = firstKind + symbol(sqltext.Comment)
	firstWord  = firstCall + symbol(len(callNames))
	symbols    = firstWord + symbol(sqltext.Words)
)

var (
	fixedSymbolNames = [firstKind]string{
		"unknown", "start", "end", "name", "column", "secret", "table", "catalog", "credentials", "number_type", "text_type", "other_type",
		"code", "equal", "unequal", "compare", "concat", "star", "plus", "minus", "divide", "unterminated", "cut",
		"constant", "true", "false", "null",
	}
	// callNames name functions by what they do.
	callNames = [...]string{
		"ordinary", "login", "version", "setting", "clock", "sleep", "heavy", "file", "reach", "slice", "code", "decode",
		"gather", "count", "generate", "custom", "administer",
	}
	callTraitsInOrder = [len(callNames)]traits{
		ordinary, readsLogin, readsVersion, readsSetting, readsClock, sleeps, worksHard, touchesFiles, reaches, dissects, codes, decodes,
		gathers, counts, generates, callsCustom, administers,
	}
	// callSymbols is indexed by the number of a trait's bit.
	callSymbols = func() (table [33]symbol) {
		for i := range table {
			table[i] = firstCall
		}
		for i, trait := range callTraitsInOrder {
			table[bits.TrailingZeros32(uint32(trait))] = firstCall + symbol(i)
		}
		return table
	}()
)

func symbolName(s symbol) string {
	switch {
	case s >= firstWord:
		return "word:" + sqltext.Word(s-firstWord).String()
	case s >= firstCall:
		return "call:" + callNames[s-firstCall]
	case s >= firstKind:
		return "kind:" + classNames[s-firstKind]
	}
	return fixedSymbolNames[s]
}

// A token's place is its clause, and whether that is in a subquery.
const (
	clauses = uint16(sqlsyntax.ClauseLock) + 1
	places  = 2 * clauses
)

var clauseNames = [clauses]string{"other", "with", "select", "target", "from", "on", "where", "group", "order", "limit", "values", "set", "lock"}

func placeName(p uint16) string {
	if p >= clauses {
		return "subquery:" + clauseNames[p-clauses]
	}
	return clauseNames[p]
}

// symbolOfNode returns the symbol for a node's tokens up to its name, or symUnknown if they stand for themselves.
func (in *inspector) symbolOfNode(id int) symbol {
	node, own := &in.nodes[id], in.facts[id].own
	var buffer nameBuffer
	switch {
	case node.Kind == sqlsyntax.NodeCall:
		return callSymbols[bits.TrailingZeros32(uint32(own))]
	case node.Kind == sqlsyntax.NodeTable && own&readsCredentials != 0:
		return symCredentials
	case node.Kind == sqlsyntax.NodeTable && own&readsCatalog != 0:
		return symCatalog
	case node.Kind == sqlsyntax.NodeTable:
		return symTable
	case node.Kind != sqlsyntax.NodeColumn:
		return symUnknown
	case in.t.At(int(node.Name)).Kind == sqltext.Operator:
		return symStar
	case namesSecret(buffer.of(in.t, node.Name)):
		return symSecret
	}
	return symColumn
}

func symbolOfCast(t *sqlsyntax.Text, cast *sqlsyntax.Node) symbol {
	switch to, _ := t.CastType(cast); to {
	case sqlsyntax.TypeNumber:
		return symNumberType
	case sqlsyntax.TypeText:
		return symTextType
	}
	return symOtherType
}

func symbolOfToken(t *sqlsyntax.Text, token sqltext.Token) symbol {
	switch {
	case token.Flags&sqltext.Unterminated != 0:
		return symUnterminated
	case token.Kind == sqltext.Bare && token.Word != 0:
		return firstWord + symbol(token.Word)
	case token.IsName():
		return symName
	case token.Kind != sqltext.Operator:
		return firstKind + symbol(token.Kind)
	}
	switch string(t.Source(token)) {
	case "=":
		return symEqual
	case "<>", "!=":
		return symUnequal
	case "<", ">", "<=", ">=":
		return symCompare
	case "||":
		return symConcat
	case "*":
		return symStar
	case "+":
		return symPlus
	case "-":
		return symMinus
	case "/", "%":
		return symDivide
	case "~~":
		return firstWord + symbol(sqltext.KwLike)
	case "~~*":
		return firstWord + symbol(sqltext.KwIlike)
	}
	return firstKind + symbol(sqltext.Operator)
}
