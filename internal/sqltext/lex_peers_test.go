package sqltext_test

import (
	"cmp"
	"encoding/hex"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"
	pgquery "github.com/pganalyze/pg_query_go/v6"

	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

// lexerFragments are what the rules of lexing turn on.
var lexerFragments = []string{
	"'", "'", "'", "''", `\`, `\'`, `\\`, "E'", "e'", "N'", "U&'", `U&"`, `"`, "B'", "x'", "$$", "$a$", "$A$", "$é$", "$", "$1",
	"--", "/*", "*/", "/", "*", "-", "+", "<", "@", "\n", "\n", "\r", "\f", " ", " ", "a", "e", "u", "&", "é", "1", ".", "0x", "_", ";", ",", "(", ")", ":",
	`\x41`, `\101`, `\u0041`, `\0041`, `\+000041`, `\n`, " UESCAPE '!'", "!0041",
}

func randomFragments(random *rand.Rand, most int, extra ...string) string {
	fragments := append(slices.Clip(lexerFragments), extra...)
	var text strings.Builder
	for range random.IntN(most + 1) {
		text.WriteString(fragments[random.IntN(len(fragments))])
	}
	return text.String()
}

// libraryDiffers matches what pg_query's scanner reads otherwise than a server:
// a string continued across a comment, and junk after a parameter. It also
// returns as tokens of their own UESCAPE, "..", and the N of N'...'.
var libraryDiffers = regexp.MustCompile(`(?is)'\s*--|'[\s\v]*\v|uescape|\.\.|\bn'|\$\d+[\w\x{80}-\x{10FFFF}]|\x00`)

// agreesWithLibrary reports false if the library rejects the text.
func agreesWithLibrary(t *testing.T, sql string) bool {
	t.Helper()
	text := lexed(t, sql, sqltext.Dialect{})
	for _, token := range slices.Concat(text.Tokens, text.Comments) {
		if token.IsName() {
			text.AppendName(nil, token)
		} else {
			text.AppendValue(nil, token)
		}
	}
	text.Statements()
	if !utf8.ValidString(sql) || libraryDiffers.MatchString(sql) {
		return false
	}
	scanned, err := pgquery.Scan(sql)
	if err != nil {
		return false
	}
	ours := slices.SortedFunc(slices.Values(slices.Concat(text.Tokens, text.Comments)), func(a, b sqltext.Token) int { return cmp.Compare(a.Start, b.Start) })
	same := slices.EqualFunc(ours, scanned.GetTokens(), func(our sqltext.Token, their *pgquery.ScanToken) bool {
		// The library gives no end for U& tokens.
		return int32(our.Start) == their.GetStart() && (int32(our.End) == their.GetEnd() || our.Flags&sqltext.UnicodeEscapes != 0) && our.Flags&sqltext.Unterminated == 0
	})
	if !same {
		t.Fatalf("%q:\n  ours %v\ntheirs %v", sql, ours, scanned.GetTokens())
	}
	return true
}

func TestTheLexerAgreesWithPgQuerysScanner(t *testing.T) {
	random, compared := rand.New(rand.NewPCG(1, 1)), 0
	for range 100_000 {
		if agreesWithLibrary(t, randomFragments(random, 10)) {
			compared++
		}
	}
	if compared < 10_000 {
		t.Errorf("only %d texts could be compared", compared)
	}
}

func FuzzLexer(f *testing.F) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 50 {
		f.Add(randomFragments(random, 12))
	}
	f.Fuzz(func(t *testing.T, sql string) { agreesWithLibrary(t, sql) })
}

// The server decides: whenever it reads a text as a list of strings, so must we,
// with the same contents.
func TestTheLexerReadsStringsAsARealServerDoes(t *testing.T) {
	server := pgtesting.Shared(t)
	for _, c := range []struct {
		conforming, encoding string
		characters           []string
	}{
		{"on", "UTF8", nil},
		{"off", "UTF8", nil},
		{"on", "SJIS", []string{"\x95\x5c", "\xb1", "\x83\x45"}},
		{"off", "GBK", []string{"\x95\x5c", "\x81\x45"}},
		{"off", "BIG5", []string{"\xa5\x5c", "\xa4\x45"}},
		{"on", "GB18030", []string{"\x95\x5c", "\x81\x30\x81\x30"}},
		{"off", "SHIFT_JIS_2004", []string{"\x95\x5c", "\x81\x5f", "\x81\xb0"}},
		{"on", "UHC", []string{"\x81\x45"}},
		{"on", "LATIN1", []string{"\xe9"}},
	} {
		conn, err := pgconn.Connect(t.Context(), server.URL(server.Addr, "postgres")+
			"&backslash_quote=on&escape_string_warning=off&log_min_messages=fatal&standard_conforming_strings="+c.conforming+"&client_encoding="+c.encoding)
		if err != nil {
			t.Fatal(err)
		}
		encoding, _ := sqltext.EncodingNamed(c.encoding)
		dialect, random, compared := sqltext.Dialect{BackslashEscapes: c.conforming == "off", Encoding: encoding}, rand.New(rand.NewPCG(3, 3)), 0
		for range 2000 {
			extra := slices.Repeat(append([]string{"', '", "'\n'", "' --'\n'"}, c.characters...), 4)
			body := randomFragments(random, 6, extra...)
			if c.encoding != "UTF8" {
				body = strings.ReplaceAll(body, "é", "z")
			}
			sql := "SELECT ARRAY[" + []string{"'", "E'", "U&'"}[random.IntN(3)] + body + "'\n]::text[] AS strings"
			// As hexadecimal UTF-8, whatever the client's encoding.
			sql = "SELECT encode(convert_to(unnest(strings), 'UTF8'), 'hex') FROM (" + sql + ") s"
			results, err := conn.Exec(t.Context(), sql).ReadAll()
			if err != nil {
				continue
			}
			var theirs []string
			for _, row := range results[0].Rows {
				theirs = append(theirs, string(row[0]))
			}
			ours, onlyStrings := arrayOfStrings(lexed(t, sql, dialect))
			if !onlyStrings && strings.ContainsAny(body, "<@&/*+-:(") {
				continue // an expression, whose value is not its text
			}
			if compared++; onlyStrings && !slices.Equal(ours, theirs) {
				t.Fatalf("%s, %s: %q:\n  ours %q\ntheirs %q", c.conforming, c.encoding, sql, ours, theirs)
			} else if !onlyStrings && !regexp.MustCompile(`\d|[BxN]'`).MatchString(body) {
				t.Fatalf("%s, %s: %q: the server read only strings, %q", c.conforming, c.encoding, sql, theirs)
			}
		}
		if conn.Close(t.Context()); compared < 300 {
			t.Errorf("%s: only %d texts could be compared", c.encoding, compared)
		}
	}
}

// arrayOfStrings returns, in hexadecimal, the elements of the text's array, if they are all plain strings.
func arrayOfStrings(text *sqltext.Text) (elements []string, ok bool) {
	i := slices.IndexFunc(text.Tokens, func(token sqltext.Token) bool { return token.Kind == sqltext.OpenBracket })
	for ; text.At(i).Kind != sqltext.CloseBracket; i += 2 {
		element, after := text.At(i+1), text.At(i+2).Kind
		if element.Kind != sqltext.String || element.Flags&sqltext.Bits != 0 || text.SQL[element.Start] == 'N' || after != sqltext.Comma && after != sqltext.CloseBracket {
			return nil, false
		}
		elements = append(elements, hex.EncodeToString(text.AppendValue(nil, element)))
	}
	return elements, true
}
