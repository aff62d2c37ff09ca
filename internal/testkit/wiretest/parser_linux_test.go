package wiretest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// killParsers kills this process's children that run this same program.
func killParsers(t *testing.T) (killed int) {
	t.Helper()
	self := must(os.Readlink("/proc/self/exe"))
	for _, path := range must(filepath.Glob("/proc/[0-9]*")) {
		program, _ := os.Readlink(path + "/exe")
		status, _ := os.ReadFile(path + "/status")
		if program == self && bytes.Contains(status, fmt.Appendf(nil, "\nPPid:\t%d\n", os.Getpid())) &&
			syscall.Kill(must(strconv.Atoi(filepath.Base(path))), syscall.SIGKILL) == nil {
			killed++
		}
	}
	return killed
}

func TestAKilledOrCrashingParserChangesNoVerdict(t *testing.T) {
	s := newStack(t, strings.Replace(loadPolicy, "rules: [", "rules: [{name: secrets, when: {table: [secrets]}, action: block}, ", 1))
	l, c, killed := s.startLoad(), s.raw(), 0
	for i := range 20 {
		alias := strings.Repeat("a", i+1) // a new shape, so that it is parsed
		c.send(query("SELECT count(*) AS secrets FROM users "+alias), query("TABLE secrets UNION SELECT 1 "+alias)).
			expect("RowDescription [2] SELECT_1 ready:I ERROR:42501 ready:I")
		killed += killParsers(t)
		l.serve(2)
	}
	want(t, "some were killed", killed > 0, true)

	// This overflows the parser's stack. The server has a check of its own.
	deep := "SELECT 1" + strings.Repeat("+1", 24_000)
	c.send(query(deep), query(deep+" FROM secrets")).expect("ERROR:54001 ready:I ERROR:42501 ready:I")
	l.serve(2)
}
