package sqltext

// IsLiteral reports whether the token is a string or a number.
func (t Token) IsLiteral() bool { return t.Kind == String || t.Kind == Number }

// IsValue reports whether the token is a string, a number, TRUE, FALSE or NULL.
func (t Token) IsValue() bool {
	return t.IsLiteral() || t.Kind == Bare && roles[t.Word] == RoleValue
}

// Role is what a keyword does in an expression.
type Role uint8

// The roles.
const (
	RoleName    Role = iota
	RoleStop         // neither starts an expression nor names anything
	RoleStart        // starts an expression with syntax of its own
	RoleValue        // TRUE, FALSE and NULL
	RoleSession      // a function without brackets
)

var roles = func() (table [len(wordNames)]Role) {
	for role, words := range map[Role][]Word{
		RoleStop: {
			KwAnd, KwAs, KwAsc, KwBoth, KwCollate, KwCreate, KwCross, KwDefault, KwDesc, KwDistinct, KwDo, KwElse,
			KwEnd, KwExcept, KwFetch, KwFor, KwFrom, KwFull, KwGroup, KwHaving, KwIlike, KwIn, KwInner, KwIntersect,
			KwInto, KwIs, KwIsnull, KwJoin, KwLateral, KwLeading, KwLeft, KwLike, KwLimit, KwNatural, KwNotnull,
			KwOffset, KwOn, KwOnly, KwOr, KwOrder, KwOuter, KwReturning, KwRight, KwSelect, KwSimilar, KwSymmetric,
			KwTable, KwThen, KwTo, KwTrailing, KwUnion, KwUsing, KwWhen, KwWhere, KwWindow, KwWith,
		},
		RoleStart: {KwAll, KwAny, KwArray, KwCase, KwCast, KwNot, KwSome},
		RoleValue: {KwFalse, KwNull, KwTrue},
		RoleSession: {
			KwCurrentCatalog, KwCurrentDate, KwCurrentRole, KwCurrentSchema, KwCurrentTime, KwCurrentTimestamp,
			KwCurrentUser, KwLocaltime, KwLocaltimestamp, KwSessionUser, KwUser,
		},
	} {
		for _, word := range words {
			table[word] = role
		}
	}
	return table
}()

// Role returns what the word does in an expression.
func (w Word) Role() Role { return roles[w] }

// IsPlainName reports whether the token is a name and no known word.
func (t Token) IsPlainName() bool { return t.Kind == QuotedName || t.Kind == Bare && t.Word == 0 }

// IsIdentifier reports whether the token is a name and no reserved word.
func (t Token) IsIdentifier() bool {
	return t.Kind == QuotedName || t.Kind == Bare && roles[t.Word] == RoleName
}

// IsSign reports whether token i is the + or - of the number after it.
func (t *Text) IsSign(i int) bool {
	token, before := t.Tokens[i], t.At(i-1)
	if b := t.SQL[token.Start]; token.End != token.Start+1 || b != '-' && b != '+' || t.At(i+1).Kind != Number {
		return false
	}
	switch before.Kind {
	case Operator, Open, OpenBracket, Comma, Colon:
		return true
	case Bare:
		return roles[before.Word] == RoleStop && !before.Is(KwEnd) || before.Is(KwBetween) || before.Is(KwNot)
	}
	return false
}
