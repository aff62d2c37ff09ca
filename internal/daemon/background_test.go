package daemon

import (
	"testing"
	"time"
)

func TestOneStalledSaveDoesNotPutOffTheNextForLong(t *testing.T) {
	stalled := time.Now().Add(-time.Hour)
	for least, want := range map[time.Duration]time.Duration{time.Second: 20 * time.Second, time.Minute: time.Minute} {
		if got := restAfter(stalled, least); got != want {
			t.Errorf("saving every %v, it rests %v, want %v", least, got, want)
		}
	}
}
