package estimate

import (
	"fmt"
	"testing"
	"time"
)

func TestAConnectionRemembersItsHeaviestCursors(t *testing.T) {
	var open cursors
	for i := range 10 * maxCursors {
		open.declare(fmt.Sprint(i), &part{}).attempt.Time = time.Hour / time.Duration(1+i)
	}
	if len(open) != maxCursors || open["0"] == nil {
		t.Errorf("%d cursors, the first being %v", len(open), open["0"])
	}
}
