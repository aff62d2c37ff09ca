package eventlog

import "strings"

// Abridge keeps a shape's text within limit bytes, 20 or more. It shortens the select list first, since
// the tables and filters are what tell statements apart.
func Abridge(shape string, limit int) string {
	if len(shape) <= limit {
		return shape
	}
	limit -= len("…") + len(cutMark)
	for i, depth := 0, 0; i < len(shape); i++ {
		switch {
		case shape[i] == '(':
			depth++
		case shape[i] == ')':
			depth--
		case depth == 0 && strings.HasPrefix(shape[i:], " from "):
			list := max(limit/4, limit-len(shape[i:]))
			if i <= list {
				return Cut(shape, limit)
			}
			return strings.TrimSuffix(Cut(shape[:i], list), cutMark) + "…" + Cut(shape[i:], limit-list)
		}
	}
	return Cut(shape, limit)
}

// IsCut reports whether [Cut] has shortened the text.
func IsCut(text string) bool { return strings.HasSuffix(text, cutMark) }
