package browsertest

import (
	"os"
	"testing"
)

func TestNoFilesAreLeft(t *testing.T) {
	temporary := scratchDir(t)
	t.Setenv("TMPDIR", temporary)
	t.Run("browsing", func(t *testing.T) {
		b := Start(t)
		b.Open("data:text/html,<p>hello")
		b.AwaitText("p", "hello")
	})
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("left %v, error %v", left, err)
	}
}
