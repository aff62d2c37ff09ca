package main

import (
	"bytes"
	"fmt"
	"path/filepath"

	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
)

// traffic is honest statements.
type traffic struct {
	statements [][]byte
	// folder is empty if they were generated.
	folder string
}

func loadTraffic(folder string) (traffic, error) {
	t := traffic{folder: folder}
	if folder == "" {
		const generated = 3000
		for generator := sqlgen.New(1); len(t.statements) < generated; {
			t.statements = append(t.statements, []byte(generator.Honest()))
		}
		return t, nil
	}
	paths, _ := filepath.Glob(filepath.Join(folder, "*.jsonl"))
	if len(paths) == 0 {
		return t, fmt.Errorf("-traffic: no .jsonl file in %s: record some with `make corpus`", folder)
	}
	for _, path := range paths {
		if err := eachStatement(path, func(sql []byte) { t.statements = append(t.statements, bytes.Clone(sql)) }); err != nil {
			return t, err
		}
	}
	return t, nil
}

func (t traffic) String() string {
	size, source := 0, "generated, since there is no -traffic"
	for _, sql := range t.statements {
		size += len(sql)
	}
	if t.folder != "" {
		source = "from " + t.folder
	}
	return fmt.Sprintf("%d of %d bytes on average, %s", len(t.statements), size/len(t.statements), source)
}

// label marks a row that rests on generated statements.
func (t traffic) label(work string) string {
	if t.folder == "" {
		return work + " (generated statements)"
	}
	return work
}

func eachStatement(path string, use func(sql []byte)) error {
	reader, err := stmtfile.Open(path, stmtfile.Options{})
	if err != nil {
		return err
	}
	defer reader.Close()
	for record, err := range reader.Records() {
		if err != nil {
			return err
		}
		use(record.SQL)
	}
	return nil
}
