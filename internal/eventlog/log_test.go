package eventlog

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/pgmoat/pgmoat/proxy"
)

// disk takes a number of bytes and is then full.
type disk struct {
	bytes.Buffer
	room, writes int
}

func (d *disk) Write(p []byte) (int, error) {
	n, _ := d.Buffer.Write(p[:min(len(p), d.room)])
	d.room -= n
	if d.writes++; n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func sinkOn(t *testing.T, out *disk) *Sink {
	t.Helper()
	sink, err := Open(Options{Output: "stdout", Format: "ecs", Stdout: out})
	if err != nil {
		t.Fatal(err)
	}
	return sink
}

func clientEvent(action Action, code string) *Event {
	e := New(action, "")
	e.Client, e.Code = &proxy.Client{}, code
	return e
}

func TestALineTornByAFullDiskDoesNotSpoilTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &disk{room: 100}
		log := Start(sinkOn(t, out), zap.NewNop())
		log.Emit(clientEvent(QueryBlocked, "42501"))
		time.Sleep(time.Minute)
		synctest.Wait()
		out.room = 1 << 20
		log.Close()

		_, rest, _ := strings.Cut(out.String(), "\n")
		var summary struct {
			Pgmoat struct{ Dropped map[string]int }
		}
		if err := json.Unmarshal([]byte(rest), &summary); err != nil || summary.Pgmoat.Dropped["query-blocked"] != 1 || log.Dropped() != 1 {
			t.Errorf("%q: %v", rest, err)
		}
	})
}

func TestAFloodOfLoggedStatementsLeavesRoomForBlocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &disk{room: 1 << 30}
		log := Start(sinkOn(t, out), zap.NewNop())
		for range 2 * queueLength {
			log.Emit(clientEvent(QueryLogged, ""))
		}
		log.Emit(clientEvent(QueryBlocked, "42501"))
		log.Close()
		if !strings.Contains(out.String(), `"action":"query-blocked"`) || log.Dropped() != 2*queueLength-queueForAllowed {
			t.Errorf("the block is lost, or %d others are", log.Dropped())
		}
	})
}

func TestSyslogGetsOneEventInEachMessage(t *testing.T) {
	out := &disk{room: 1 << 20}
	sink := sinkOn(t, out)
	sink.oneAtATime = true
	log := Start(sink, zap.NewNop())
	for range 3 {
		log.Emit(clientEvent(QueryLogged, ""))
	}
	if log.Close(); out.writes != 3 || strings.Count(out.String(), "\n") != 3 {
		t.Errorf("%d writes of %q", out.writes, out)
	}
}

func TestTextIsCutBetweenCharacters(t *testing.T) {
	if got := Cut("aé🙂z", 5); got != "aé…[cut]" {
		t.Errorf("got %q", got)
	}
}

func TestPaddingCannotMakeAnEventTooLongForSyslog(t *testing.T) {
	format := fitting(sinkOn(t, &disk{}).format, maxSyslogMessage)
	for _, padding := range []string{"a", "\x01", "\u202e"} {
		text := strings.Repeat(padding, 2048/len(padding))
		e := clientEvent(QueryBlocked, "42501")
		e.Statement = &Statement{Text: text, Span: text[:len(text)/4], ShapeID: "id", ShapeText: strings.Repeat(text, 8), Allow: "unless", Tags: map[string]string{"a": text}}
		line := format(nil, numbered{e, 1})
		if len(line) > maxSyslogMessage || !json.Valid(line) || !bytes.Contains(line, []byte(`"shape":{"id":"id"},`)) || !bytes.Contains(line, []byte(`"allow":"unless"`)) {
			t.Errorf("%q gives %d bytes: %s", padding, len(line), line)
		}
		if e.Statement.Tags["a"] != text {
			t.Error("the event was changed")
		}
	}
}

func TestOnlyAWaitIsReportedAsADelay(t *testing.T) {
	format := jsonFormat(observer{}.ocsf)
	for waited, want := range map[time.Duration][2]int{0: {1, 1}, time.Second: {14, 2}} {
		e := clientEvent(QueryThrottled, "")
		e.Duration = waited
		var got struct {
			Disposition int `json:"disposition_id"`
			Severity    int `json:"severity_id"`
		}
		if err := json.Unmarshal(format(nil, numbered{e, 1}), &got); err != nil || [2]int{got.Disposition, got.Severity} != want {
			t.Errorf("after %v: %+v, %v", waited, got, err)
		}
	}
}

func TestDiagnosticsNeverWaitForTheirReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		log, flush := NewDiagnostics(writer)
		for i := range 1000 {
			log.Warn(fmt.Sprint("trouble ", i))
		}
		flush()
		first, err := bufio.NewReader(reader).ReadString('\n')
		if reader.Close(); err != nil || !strings.HasSuffix(first, " WARN trouble 0\n") {
			t.Errorf("got %q, %v", first, err)
		}
	})
}
