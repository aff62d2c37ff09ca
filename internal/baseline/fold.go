package baseline

import (
	"regexp"
	"slices"
	"strings"
)

// foldChains cuts each chain of equal tests, as in `a = ? or a = ? or a = ?`, to keep of them.
// Looking up with two, a single test admits no chain.
func foldChains(words []string, keep int) []string {
	out := make([]string, 0, len(words))
	for i := 0; i < len(words); i++ {
		if joiner := words[i]; joiner == "or" || joiner == "and" {
			if test := testAt(words[i+1:], joiner); endsInChain(out, test, joiner, keep) {
				i += len(test)
				continue
			}
		}
		out = append(out, words[i])
	}
	return out
}

var (
	startsTest = []string{"(", "where", "on", "having", "when", "and", "or"}
	endsTest   = []string{"or", ";", "order", "group", "limit", "offset", "for", "having", "returning", "union", "then", "where", "join", "left", "inner"}
)

// testAt returns the test that the words start with.
func testAt(words []string, joiner string) []string {
	const longest = 200
	for i, depth := 0, 0; i < min(len(words), longest); i++ {
		switch word := words[i]; {
		case word == "(":
			depth++
		case word == ")" && depth > 0:
			depth--
		case depth == 0 && (word == ")" || word == joiner || slices.Contains(endsTest, word)):
			return words[:i]
		}
	}
	return words[:min(len(words), longest)]
}

// endsInChain reports whether the words end in n whole copies of a test.
func endsInChain(words, test []string, joiner string, n int) bool {
	for ; n > 0; n-- {
		start := len(words) - len(test) - 1
		if start < 0 || !slices.Equal(words[start+1:], test) || n > 1 && words[start] != joiner || !slices.Contains(startsTest, words[start]) {
			return false
		}
		words = words[:start]
	}
	return len(test) > 0
}

// generatedNames holds names with * for a random part, such as tmp_*, and that part's length if it had letters.
type generatedNames map[string]int

// randomPart matches a serial number, a shape's own mask, letters among digits, or letters that nobody could say.
var randomPart = regexp.MustCompile(`^\d{3,}$|#|^(?:[a-zA-Z]*\d+[a-zA-Z]\w{3,}|\w{2,}\d[a-zA-Z]\w*)$|(?i:[^aeiouy\W\d]{6})`)

// eachPart visits each part of a name of several, with the name in which it is *, until visit returns true.
func eachPart(name string, visit func(part, pattern string) bool) {
	for start, several := 0, strings.Contains(name, "_"); several && start < len(name); {
		part, _, _ := strings.Cut(name[start:], "_")
		if bare := strings.Trim(part, `"`); bare != "" && visit(bare, strings.Trim(name[:start]+"*"+name[start+len(part):], `"`)) {
			return
		}
		start += len(part) + 1
	}
}

func (g generatedNames) learn(shape string) {
	for word := range strings.FieldsSeq(shape) {
		eachPart(word, func(part, pattern string) bool {
			if randomPart.MatchString(part) && strings.Trim(pattern, "*_") != "" {
				if g[pattern] += 0; strings.Trim(part, "0123456789") != "" && !strings.Contains(part, "#") {
					g[pattern] = len(part)
				}
			}
			return false
		})
	}
}

// mask replaces generated names in place. By chance a random part may look like any other, so one of the same length counts too.
func (g generatedNames) mask(words []string) []string {
	for i := 0; i < len(words) && len(g) > 0; i++ {
		eachPart(words[i], func(part, pattern string) bool {
			size, known := g[pattern]
			if known = known && (len(part) == size || strings.Trim(part, "0123456789") == "" || randomPart.MatchString(part)); known {
				words[i] = pattern
			}
			return known
		})
	}
	return words
}
