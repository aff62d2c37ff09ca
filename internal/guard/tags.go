package guard

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

const (
	maxTag     = 256
	maxComment = 4 << 10
	// maxComments bounds the work for one event. Tags are in the first or last comment.
	maxComments = 4
)

var (
	// sqlcommenter writes name='value', and Rails and marginalia name:value.
	tagPattern         = regexp.MustCompile(`([\w.%-]+)(?:='((?:[^'\\]|\\.)*)'|:([^,\s*]+))`)
	traceparentPattern = regexp.MustCompile(`^[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}$`)
)

// commentTags returns the trace id and the wanted tags in a text's block comments.
func commentTags(in source, wanted []string) (traceID string, tags map[string]string) {
	if !bytes.Contains(in.sql, []byte("/*")) {
		return "", nil
	}
	for _, comment := range outerComments(in) {
		for _, found := range tagPattern.FindAllStringSubmatch(comment, -1) {
			name, value := unescapeTag(found[1]), unescapeTag(found[2]+found[3])
			if id := traceparentPattern.FindStringSubmatch(value); name == "traceparent" && id != nil {
				traceID = id[1]
			}
			if slices.Contains(wanted, name) {
				if tags == nil {
					tags = map[string]string{}
				}
				tags[name] = eventlog.Cut(value, maxTag)
			}
		}
	}
	return traceID, tags
}

// outerComments returns the first block comments and the last. An injected line
// comment swallows the application's tags, so one that holds "/*" counts too.
func outerComments(in source) []string {
	var buffer []byte
	var kept [][]byte
	sql := in.dialect.Encoding.Decode(&buffer, in.sql)
	scanner := sqltext.NewScanner(sql, in.dialect)
	for token, ok := scanner.Next(); ok; token, ok = scanner.Next() {
		text := sql[token.Start:token.End]
		if token.Kind != sqltext.Comment {
			continue
		}
		if start := bytes.LastIndex(text, []byte("/*")); start >= 0 {
			kept = append(kept[:min(len(kept), maxComments-1)], text[start:min(len(text), start+maxComment)])
		}
	}
	comments := make([]string, len(kept))
	for i, text := range kept {
		comments[i] = string(text)
	}
	return comments
}

func unescapeTag(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
