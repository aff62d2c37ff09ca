package policy

import (
	"fmt"
	"strings"
)

// Error is a fault in a policy file.
type Error struct {
	File    string
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message) }

func errorAt(line int, format string, args ...any) error {
	return &Error{Line: line, Message: fmt.Sprintf(format, args...)}
}

// keyError lets a validate method place a fault at the line of one of its keys.
type keyError struct{ key, message string }

func (e *keyError) Error() string { return e.message }

func errorAtKey(key, format string, args ...any) error {
	return &keyError{key: key, message: fmt.Sprintf(format, args...)}
}

// suggest names the choice that got was probably meant to be, or else all of them.
func suggest(got string, choices []string) string {
	const longestWorthComparing = 64
	best, bestDistance := "", max(len(got)/3, 1)+1
	if len(got) <= longestWorthComparing {
		got = strings.ToLower(got)
		for _, choice := range choices {
			distance := editDistance(got, choice)
			if len(got) > 3 && (strings.HasSuffix(choice, "_"+got) || strings.HasPrefix(got, choice)) {
				distance = min(distance, 1)
			}
			if distance < bestDistance {
				best, bestDistance = choice, distance
			}
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(choices, ", ")
}

// editDistance counts insertions, deletions, replacements and swaps of neighbours.
func editDistance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
