package guard

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

func TestAHugeScriptGetsTheAnalysisOfItsWhole(t *testing.T) {
	rules := defaultRules(t)
	const part = `INSERT INTO t VALUES (1, 'a;b'), (2, $$;$$); -- ;
		CREATE RULE r AS ON INSERT TO t DO (NOTIFY a; NOTIFY b);; UPDATE t SET a = 1 WHERE id = 7 /* ; */;`
	sql := []byte("BEGIN;" + strings.Repeat(part, hugeText/len(part)+1) + "DEALLOCATE p; COMMIT; -- done")
	summary := func(a *analysis) string { return fmt.Sprintf("%v %+v", a.shape, a.contents) }
	whole := new(analysis)
	if err := lexed(source{sql: sql}, func(s *scratch) {
		whole.name(s.text.AppendShape(nil), false)
		whole.add(&s.text)
		whole.complete()
	}); err != nil {
		t.Fatal(err)
	}
	if chunked := rules.analyseAfresh(source{sql: sql}); summary(chunked) != summary(whole) {
		t.Errorf("in chunks %s\n    whole %s", summary(chunked), summary(whole))
	}
}

func TestPaddingCannotPassAStackedStatementOffAsAScript(t *testing.T) {
	rules, padding := defaultRules(t), strings.Repeat("SET a = b;", hugeText/10+1)
	for start, blocked := range map[string]bool{
		"BEGIN; UPDATE users SET bio = 'x' WHERE id = 5;":                  true,
		"UPDATE users SET bio = '" + strings.Repeat("x", largeText) + "';": true,
		"-- Tidies up.\nUPDATE users SET bio = 'x' WHERE id = 5;":          false,
	} {
		a := rules.analyseAfresh(source{sql: []byte(start + padding + "DROP TABLE orders /*" + padding + "*/")})
		if a.score >= detector.BlockThreshold != blocked {
			t.Errorf("after %.40q it scores %.2f", start, a.score)
		}
	}
}

// Chunks are the text itself, and hold the statements that it holds.
func FuzzChunks(f *testing.F) {
	f.Add("SELECT ';'; SELECT (1;2); CREATE FUNCTION f() BEGIN ATOMIC SELECT 1; END; SELECT 'a'\n';' /* ; */; x", uint8(3))
	f.Fuzz(func(t *testing.T, sql string, size uint8) {
		count := func(sql []byte) int {
			var text sqltext.Text
			_ = text.Lex(sql, sqltext.Dialect{})
			return len(text.Statements())
		}
		chunks, statements := slices.Collect(sqltext.Chunks([]byte(sql), sqltext.Dialect{}, 1+int(size))), 0
		for _, chunk := range chunks {
			statements += count(chunk)
		}
		if string(bytes.Join(chunks, nil)) != sql || statements != count([]byte(sql)) {
			t.Errorf("%q", chunks)
		}
	})
}
