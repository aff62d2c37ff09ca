package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// readmeScript turns the README's transcript into a script. Only the port
// differs: the script's variables name a free one.
func readmeScript(t *testing.T) string {
	t.Helper()
	_, transcript, _ := strings.Cut(readText(t, "../../README.md"), "```console\n$ make build\n$ ")
	transcript, _, _ = strings.Cut(transcript, "```")
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
	here := strings.NewReplacer("bin/pgmoat", "pgmoat", "-h 127.0.0.1 -p 6543 ", "")
	steps := []string{"postgres\n"}
	for step := range strings.SplitSeq(transcript, "\n$ ") {
		command, output, _ := strings.Cut(step, "\n")
		command, background := strings.CutSuffix(here.Replace(command), " &")
		pattern := regexp.MustCompile(`[0-9a-f]{16}`).ReplaceAllString(regexp.QuoteMeta(strings.TrimSpace(output)), `[0-9a-f]{16}`)
		switch {
		case background:
			steps = append(steps, fmt.Sprintf("exec sh -c %s &\nawait events.jsonl started\n", quote("exec "+command)))
		case strings.HasPrefix(output, "ERROR"):
			steps = append(steps, fmt.Sprintf("! exec sh -c %s\nstderr %s\nawait events.jsonl query-blocked\n", quote(command), quote("^"+pattern+"$")))
		default:
			steps = append(steps, fmt.Sprintf("exec sh -c %s\nstdout %s\n", quote(command), quote("^"+pattern+"$")))
		}
	}
	script := strings.Join(steps, "")
	if !strings.Contains(script, "! exec") {
		t.Fatalf("the README shows no refusal:\n%s", script)
	}
	return script
}

func TestTheReadmesTranscriptIsTrue(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "readme.txtar"), []byte(readmeScript(t)), 0o600); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, scriptParams(t, dir))
}
