package benchmarks

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
)

// Judging every statement of a 100 MB server log, against only decoding it.
func BenchmarkReplay(b *testing.B) {
	var log bytes.Buffer
	for statements := loadTraffic(b); log.Len() < 100e6; {
		for _, sql := range statements {
			fmt.Fprintf(&log, "2027-01-02 10:00:00.000 UTC [42] app@shop LOG:  statement: %s\n", bytes.ReplaceAll(sql, []byte("\n"), []byte("\n\t")))
		}
	}
	path := filepath.Join(b.TempDir(), "postgresql.log")
	if err := os.WriteFile(path, log.Bytes(), 0o600); err != nil {
		b.Fatal(err)
	}
	read := func(use func(sql []byte)) time.Duration {
		start := time.Now()
		eachStatement(b, path, use)
		return time.Since(start)
	}
	checker := newGuard(b).NewChecker()
	var decoding, judging time.Duration
	for b.Loop() {
		decoding += read(func([]byte) {})
		judging += read(func(sql []byte) { checker.Check(guard.Input{SQL: sql, User: "app", Database: "shop"}) })
	}
	b.ReportMetric(float64(judging)/float64(decoding), "x-decoding")
}

func eachStatement(b *testing.B, path string, use func(sql []byte)) {
	b.Helper()
	reader, err := stmtfile.Open(path, stmtfile.Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer reader.Close()
	for record, err := range reader.Records() {
		if err != nil {
			b.Fatal(err)
		}
		use(record.SQL)
	}
}
