package detector_test

import (
	"os"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
)

// workload is the statements of the files in $PGMOAT_BENCH_FILES, or generated ones.
func workload(b *testing.B) (statements [][]byte) {
	b.Helper()
	samples, err := trainer.Read(strings.Fields(os.Getenv("PGMOAT_BENCH_FILES")), stmtfile.Honest)
	if err != nil {
		b.Fatal(err)
	}
	for _, sample := range samples {
		statements = append(statements, []byte(sample.SQL))
	}
	for generator := sqlgen.New(1); len(samples) == 0 && len(statements) < 3000; {
		statements = append(statements, []byte(generator.Honest()))
	}
	return statements
}

func BenchmarkStatement(b *testing.B) {
	statements, model := workload(b), detector.Shipped()
	var text sqlsyntax.Text
	var scratch detector.Scratch
	var shape []byte
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"lex", func() {}},
		{"lex+tree", func() { text.Tree() }},
		{"lex+tree+score", func() { model.Score(&text, &scratch) }},
		{"lex+tree+shape", func() { shape = text.AppendShape(shape[:0]) }},
	} {
		b.Run(step.name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if err := text.Lex(statements[i%len(statements)], sqltext.Dialect{}); err != nil {
					b.Fatal(err)
				}
				step.run()
			}
		})
	}
}

// BenchmarkHostile reports speed on texts built to be slow. At ten times the size it should stay the same.
func BenchmarkHostile(b *testing.B) {
	const host = "SELECT * FROM t WHERE a = 1"
	for name, unit := range map[string]string{
		"in-list":    " AND a IN (" + strings.Repeat("12345,", 5000) + "1)",
		"sum":        "+1",
		"or":         " OR 'a'||'b'='c'",
		"unions":     " UNION SELECT a, password FROM u WHERE b = 2",
		"statements": "; UPDATE u SET role = 1; DROP TABLE u",
		"comments":   " /* ' */ -- ' and\n",
		"nested":     " AND 1=" + strings.Repeat("(SELECT x.a||1 FROM x WHERE 1=", 500) + "1" + strings.Repeat(")::int", 500),
		"calls":      " AND 1=" + strings.Repeat("pg_read_file(concat('a',", 500) + "1" + strings.Repeat("))", 500),
		"code":       " AND query_to_xml('SELECT query_to_xml(''SELECT 1'')')",
		"values":     "; VALUES " + strings.Repeat("((VALUES ", 3000) + "(1)" + strings.Repeat("))", 3000),
		"orders":     " ORDER BY 1",
		"filters":    " WHERE t.a = a",
		"ordinals":   " ORDER BY 1,(SELECT 1)",
	} {
		for size, label := range map[int]string{100_000: "100kB", 1_000_000: "1MB"} {
			sql := []byte(host + strings.Repeat(unit, size/len(unit)))
			b.Run(name+"/"+label, func(b *testing.B) {
				var text sqlsyntax.Text
				var scratch detector.Scratch
				b.SetBytes(int64(len(sql)))
				for b.Loop() {
					if err := text.Lex(sql, sqltext.Dialect{}); err != nil {
						b.Fatal(err)
					}
					detector.Shipped().Score(&text, &scratch)
					text.AppendShape(nil)
				}
			})
		}
	}
}
