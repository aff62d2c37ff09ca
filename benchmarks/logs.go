package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
)

// Memory is flat if the whole log needs at most so much more than a tenth of it.
const mostOverDecoding, mostMemoryGrowth = 3, 1.25

// logFormat is a kind of file, and how it holds the nth statement.
type logFormat struct {
	name, file string
	appendLine func(line, sql []byte, n int) []byte
}

var logFormats = []logFormat{
	{"server log", "postgresql.log", func(line, sql []byte, n int) []byte {
		line = time.Date(2027, 1, 2, 10, 0, 0, n*1e5, time.UTC).AppendFormat(line, "2006-01-02 15:04:05.000 MST")
		line = fmt.Appendf(line, " [%d] app@shop LOG:  duration: 0.%03d ms", 4000+n%50, 100+n%800)
		return fmt.Appendf(line, "  statement: %s\n", bytes.ReplaceAll(sql, []byte("\n"), []byte("\n\t")))
	}},
	{"JSON Lines file", "statements.jsonl", func(line, sql []byte, _ int) []byte {
		quoted, _ := json.Marshal(string(sql)) // a string cannot fail
		return fmt.Appendf(line, `{"user": "app", "database": "shop", "sql": %s}`+"\n", quoted)
	}},
}

// logs times the real program, from its start to its exit.
func (r *run) logs() error {
	program := filepath.Join(r.scratch, "pgmoat")
	if out, err := exec.Command("go", "build", "-o", program, "github.com/pgmoat/pgmoat/cmd/pgmoat").CombinedOutput(); err != nil {
		return fmt.Errorf("building pgmoat: %w: %s", err, out)
	}
	for _, format := range logFormats {
		if err := r.log(program, format); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) log(program string, format logFormat) error {
	path, baseline := filepath.Join(r.scratch, format.file), filepath.Join(r.scratch, "baseline.yaml")
	defer os.Remove(path)
	commands := []*command{
		{program: program, args: []string{"check", path}},
		{program: program, args: []string{"learn", "-o", baseline, path}, writes: baseline},
	}
	var tenthPeaks []int64
	if err := r.writeLog(path, format, r.logSize/10); err != nil {
		return err
	}
	for _, c := range commands {
		if _, err := c.run(); err != nil {
			return err
		}
		tenthPeaks, c.peak = append(tenthPeaks, c.peak), 0
	}
	if err := r.writeLog(path, format, r.logSize); err != nil {
		return err
	}
	took, err := takeTurns(r.duration, commands[0].run, commands[1].run, func() (time.Duration, error) {
		start := time.Now()
		err := eachStatement(path, func([]byte) {})
		return time.Since(start), err
	})
	if err != nil {
		return err
	}
	what, megabytes := fmt.Sprintf("a %s %s", humanize.Bytes(uint64(r.logSize)), format.name), float64(r.logSize)/1e6
	r.note("%s: check %.0f MB/s, learn %.0f MB/s, only decoding %.0f MB/s", what, megabytes/took[0].median(), megabytes/took[1].median(), megabytes/took[2].median())
	for i, c := range commands {
		ratio := took[i].over(took[2])
		r.row(r.traffic.label(fmt.Sprintf("`%s` on %s", c.args[0], what)), fmt.Sprintf("at most %dx only decoding it, flat memory", mostOverDecoding),
			fmt.Sprintf("%.2fx, %d MB (%d MB on a tenth)", ratio, c.peak/1e6, tenthPeaks[i]/1e6),
			ratio <= mostOverDecoding && float64(c.peak) <= mostMemoryGrowth*float64(tenthPeaks[i]))
	}
	return nil
}

// writeLog repeats the traffic until the file has the size.
func (r *run) writeLog(path string, format logFormat, size int64) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	var line []byte
	for n := 0; size > 0; n++ {
		line = format.appendLine(line[:0], r.traffic.statements[n%len(r.traffic.statements)], n)
		_, _ = out.Write(line) // Flush reports a failure
		size -= int64(len(line))
	}
	return errors.Join(out.Flush(), file.Close())
}

// command is a use of the program, with the most memory that it has needed.
type command struct {
	program string
	args    []string
	// writes is removed after each run, so that all start alike.
	writes string
	peak   int64
}

func (c *command) run() (time.Duration, error) {
	if c.writes != "" {
		defer os.Remove(c.writes)
	}
	var errorText bytes.Buffer
	child, start := exec.Command(c.program, c.args...), time.Now()
	child.Stderr = &errorText
	const blockedSomething = 1
	if err := child.Run(); err != nil && child.ProcessState.ExitCode() != blockedSomething {
		return 0, fmt.Errorf("pgmoat %s: %w: %s", c.args[0], err, &errorText)
	}
	took := time.Since(start)
	if usage, ok := child.ProcessState.SysUsage().(*syscall.Rusage); ok {
		if runtime.GOOS != "darwin" {
			usage.Maxrss *= 1024
		}
		c.peak = max(c.peak, usage.Maxrss)
	}
	return took, nil
}
