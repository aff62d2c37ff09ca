// Package sqltext reads SQL text as a PostgreSQL server does: where its
// strings and comments end, its tokens, its statements and its shape.
// The entry point is [Text.Lex]. Nothing here parses or does I/O: package
// sqlsyntax builds on it.
package sqltext

// Kind is the lexical class of a token.
type Kind uint8

// The kinds of token.
const (
	Other        Kind = iota // a byte that the server rejects
	Bare                     // a keyword or an unquoted name
	QuotedName               // "name" or U&"name"
	String                   // in any quoting, with its continuations
	Number                   // without a sign
	Param                    // $1
	Operator                 // also =, * and =>
	Open                     // (
	Close                    // )
	OpenBracket              // [
	CloseBracket             // ]
	Comma                    // ,
	Semicolon                // ;
	Dot                      // .
	Cast                     // ::
	Colon                    // :
	Comment                  // only in Text.Comments and from a Scanner
)

// Flags tell about a string, quoted name or comment without its contents.
type Flags uint8

// The flags of a token.
const (
	Unterminated   Flags = 1 << iota // the text ends inside it
	Backslashes                      // a string in which a backslash escapes
	DollarQuoted                     // $tag$...$tag$
	UnicodeEscapes                   // U&'...' or U&"..."
	Bits                             // B'...' or X'...'
	LineComment                      // starts with --
	OddQuotes                        // a comment with an odd number of '
	StrayClose                       // a comment with a ) that it does not open
)

// Token is the bytes [Start, End) of a text.
type Token struct {
	Start, End uint32
	// Word is set for a Bare or QuotedName token that spells a known word.
	Word Word
	form
}

// form is apart because the compiler keeps a struct in registers only up to four fields.
type form struct {
	Kind  Kind
	Flags Flags
}

// Is reports whether the token is the keyword w. A quoted name never is.
func (t Token) Is(w Word) bool { return t.Word == w && t.Kind == Bare }

// IsName reports whether the token could name something.
func (t Token) IsName() bool { return t.Kind == Bare || t.Kind == QuotedName }

// Dialect holds the session settings that change how text is read.
// The zero value is a server's default.
type Dialect struct {
	// BackslashEscapes is true when standard_conforming_strings is off.
	BackslashEscapes bool
	Encoding         Encoding
}

// Classes of a byte, after PostgreSQL's scan.l.
const (
	classSpace  = 1 << iota
	classLetter // starts a name
	classDigit
	classInName // continues a name
	classOperator
	classNonSQL // an operator byte that lets the operator end in + or -
)

var classes = func() (table [256]uint8) {
	mark := func(members string, class uint8) {
		for i := range len(members) {
			table[members[i]] |= class
		}
	}
	mark(" \t\n\r\f\v", classSpace)
	mark("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_", classLetter|classInName)
	mark("0123456789", classDigit|classInName)
	mark("$", classInName)
	mark("+-*/<>=", classOperator)
	mark("~!@#^&|`?%", classOperator|classNonSQL)
	for b := 0x80; b < len(table); b++ {
		table[b] = classLetter | classInName
	}
	return table
}()

// skip returns the first offset at or after i whose byte is not in class.
func skip(src []byte, i int, class uint8) int {
	for i < len(src) && classes[src[i]]&class != 0 {
		i++
	}
	return i
}

// byteAt returns src[i], or 0 past the end.
func byteAt(src []byte, i int) byte {
	if i < len(src) {
		return src[i]
	}
	return 0
}

func lowerASCII(b byte) byte {
	if b-'A' < 26 {
		return b | 0x20
	}
	return b
}
