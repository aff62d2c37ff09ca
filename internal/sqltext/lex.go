package sqltext

import "fmt"

// MaxTokens bounds the memory for one text at 12 bytes a token. A 64 MiB
// INSERT of ordinary values stays below it.
const MaxTokens = 24 << 20

// ErrTooManyTokens is returned for a text with more than [MaxTokens] tokens.
var ErrTooManyTokens = fmt.Errorf("the statement has more than %d tokens: split it, or load the data with COPY", MaxTokens)

// Text is a lexed text. It is scratch space for one goroutine: once warm, Lex
// reuses its memory and allocates nothing.
type Text struct {
	// SQL is the text that offsets refer to. It is the caller's own slice
	// unless the client's encoding had to be decoded.
	SQL      []byte
	Dialect  Dialect
	Tokens   []Token
	Comments []Token
	// ValuesRead is set once the contents of a string, number or comment have
	// been read. Until then, whatever was worked out holds for every text with
	// the same skeleton. [Text.ValueMask] tells which.
	ValuesRead bool
	// Nesting is how many code strings hold this text. Lex leaves it as it is.
	Nesting int

	read        []uint32 // where those values start
	decoded     []byte
	escapes     []unicodeEscape
	statements  []Statement
	split       bool // statements is up to date
	frames      []shapeFrame
	commentBody []byte
}

// Lex replaces t's contents with the tokens of sql, which it borrows until the
// next call. Text that the server would reject still lexes.
func (t *Text) Lex(sql []byte, d Dialect) error {
	sql = d.Encoding.Decode(&t.decoded, sql)
	t.SQL, t.Dialect, t.ValuesRead = sql, Dialect{BackslashEscapes: d.BackslashEscapes}, false
	t.Tokens, t.Comments, t.escapes, t.read = t.Tokens[:0], t.Comments[:0], t.escapes[:0], t.read[:0]
	t.split = false

	scanner := NewScanner(sql, d)
	for from := 0; ; {
		token, more := scanner.Next()
		to := len(sql)
		if more {
			to = int(token.Start)
		}
		if from < to {
			t.lexCode(from, to)
		}
		if len(t.Tokens)+len(t.Comments) > MaxTokens {
			return ErrTooManyTokens
		}
		if !more {
			return nil
		}
		t.add(token)
		from = int(token.End)
	}
}

func (t *Text) add(token Token) {
	n := len(t.Tokens)
	switch {
	case token.Kind == Comment:
		t.Comments = push(t.Comments, token, int(token.Start), len(t.SQL))
		return
	case token.Kind == String && n >= 2 && t.Tokens[n-1].Is(KwUescape) && t.Tokens[n-2].Flags&UnicodeEscapes != 0:
		// The server's lexer also folds UESCAPE 'c' into the token before it.
		t.Tokens = t.Tokens[:n-1]
		t.setEscape(&t.Tokens[n-2], token)
		return
	case token.Kind == QuotedName:
		token.Word = t.quotedWord(token)
	}
	if n == cap(t.Tokens) {
		t.Tokens = Grown(t.Tokens, int(token.Start), len(t.SQL))
	}
	t.Tokens = append(t.Tokens, token)
}

var punctuation = [256]Kind{
	'(': Open, ')': Close, '[': OpenBracket, ']': CloseBracket,
	',': Comma, ';': Semicolon, '.': Dot, ':': Colon,
}

// lexCode adds the words, operators and punctuation of t.SQL[i:to].
func (t *Text) lexCode(i, to int) {
	src, tokens := t.SQL[:to], t.Tokens
	for i < len(src) && len(tokens) <= MaxTokens {
		b := src[i]
		class := classes[b]
		if class&classSpace != 0 {
			i++
			continue
		}
		if len(tokens) == cap(tokens) {
			tokens = Grown(tokens, i, len(t.SQL))
		}
		token, end := Token{Start: uint32(i), form: form{Kind: punctuation[b]}}, i+1
		switch {
		case class&classLetter != 0:
			head := eightBytesAt(t.SQL, i)
			size := nameBytes(head)
			if end = min(i+size, to); size == 8 {
				end = nameEnd(t.SQL, i+size, to)
			}
			token.Kind, token.Word = Bare, lookUpHead(headOf(head, end-i), src[i:end])
		case class&classOperator != 0:
			var runEnd int
			end, runEnd = operatorEnd(src, i)
			token.Kind = Operator
			for ; end < runEnd && len(tokens) <= MaxTokens; end++ {
				token.End = uint32(end)
				tokens = push(tokens, token, end, len(t.SQL))
				token.Start = token.End
			}
		case b != ':':
		case byteAt(src, end) == ':':
			token.Kind, end = Cast, end+1
		case byteAt(src, end) == '=':
			token.Kind, end = Operator, end+1
		}
		token.End, i = uint32(end), end
		tokens = append(tokens, token)
		// Whether a space follows is hard to predict, so it is counted and not tested.
		if i < len(src) {
			i += int(classes[src[i]] & classSpace)
		}
	}
	t.Tokens = tokens
}

// operatorEnd returns the end of the operator at i and of the run of operator
// bytes that it starts. Between the two are signs, each an operator by itself,
// so that a<-1 is a < -1.
func operatorEnd(src []byte, i int) (end, runEnd int) {
	var seen uint8
	for runEnd = i; runEnd < len(src) && classes[src[runEnd]]&classOperator != 0; runEnd++ {
		seen |= classes[src[runEnd]]
	}
	end = runEnd
	for seen&classNonSQL == 0 && end > i+1 && (src[end-1] == '+' || src[end-1] == '-') {
		end--
	}
	return end, runEnd
}

// At returns token i, or a token of kind Other outside the text.
func (t *Text) At(i int) Token {
	if uint(i) < uint(len(t.Tokens)) {
		return t.Tokens[i]
	}
	return Token{}
}

// Source lends a token's bytes as they were written. For a string, number or
// comment it sets t.ValuesRead.
func (t *Text) Source(token Token) []byte {
	if token.Kind == String || token.Kind == Number || token.Kind == Comment {
		t.noteRead(token)
	}
	return t.SQL[token.Start:token.End:token.End]
}
