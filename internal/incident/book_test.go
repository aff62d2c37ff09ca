package incident

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/proxy"
)

var start = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func attempt(b *Book, action eventlog.Action, user, shape string, after time.Duration) *eventlog.Event {
	e := eventlog.New(action, "an attempt")
	e.Time, e.Rule, e.Statement = start.Add(after), "injection", &eventlog.Statement{ShapeID: shape, Injection: true}
	e.Client = &proxy.Client{User: user, Address: netip.MustParseAddrPort("10.0.0.1:1")}
	if action == eventlog.QueryBlocked {
		e.Code = proxy.CodeBlocked
	}
	b.Add(e)
	return e
}

func TestTheStatusDecays(t *testing.T) {
	b := NewBook()
	b.Add(eventlog.New(eventlog.Started, "started"))
	if status := b.Status(time.Now()); status.Level != Normal {
		t.Errorf("at the start: %+v", status)
	}
	attack := attempt(b, eventlog.QueryBlocked, "app", "a", 0)
	attempt(b, eventlog.QueryLogged, "etl", "b", time.Minute)
	for after, want := range map[time.Duration]Level{time.Minute: Critical, 3 * time.Minute: Warning, 6*time.Minute + time.Second: Warning, 7 * time.Minute: Normal} {
		if status := b.Status(start.Add(after)); status.Level != want || want != Normal && status.Cause != attack {
			t.Errorf("after %v: %+v, want %v", after, status, want)
		}
	}
}

func TestAnIncidentSaysWhetherAnAttemptGotThrough(t *testing.T) {
	b := NewBook()
	id := attempt(b, eventlog.QueryBlocked, "app", "a", 0).IncidentID
	says := func(want string) {
		t.Helper()
		if summary, _, _ := b.Incident(id); !strings.Contains(summary.Verdict, want) {
			t.Errorf("the verdict is %q, want %q", summary.Verdict, want)
		}
	}
	says("Nothing got through")
	passed := attempt(b, eventlog.QueryLogged, "app", "b", time.Second)
	says("no answer")
	b.Answer(passed, proxy.Outcome{Result: proxy.Rejected, Code: "42703"})
	says("1 of 2 attempts reached the server and failed there, the last with 42703")
	b.Answer(attempt(b, eventlog.QueryLogged, "app", "c", 4*time.Minute), proxy.Outcome{Rows: 3})
	says("1 of 3 attempts got through: the server returned or changed 3 rows")
	if b.Status(start.Add(5*time.Minute)).Level != Critical {
		t.Error("an attempt that passed in the midst of an attack is not critical")
	}

	if other := attempt(b, eventlog.QueryBlocked, "etl", "a", time.Second); other.IncidentID == id || passed.IncidentID != id {
		t.Error("events are not joined by client")
	}
	if early := b.Close(start.Add(8 * time.Minute)); len(early) > 0 {
		t.Errorf("a mere block or an open incident was summed up: %+v", early[0])
	}
	closings := b.Close(start.Add(9 * time.Minute))
	if want := (eventlog.Incident{Events: 3, Attempts: 3, Blocked: 1, Ran: 1, Failed: 1, Rows: 3}); len(closings) != 1 || *closings[0].Incident != want {
		t.Fatalf("closed with %+v", closings)
	}
	if attempt(b, eventlog.QueryBlocked, "app", "a", 10*time.Minute).IncidentID == id {
		t.Error("a closed incident took an event")
	}
}

func TestAFloodHidesNothingElse(t *testing.T) {
	b := NewBook()
	earlier := attempt(b, eventlog.QueryLogged, "etl", "a", 0)
	var last *eventlog.Event
	for i := range 100_000 {
		after := time.Duration(i) * 2 * time.Millisecond
		last = attempt(b, eventlog.QueryBlocked, "app", fmt.Sprint(i), after)
		if i == 50_000 {
			b.Answer(attempt(b, eventlog.QueryLogged, "app", "through", after), proxy.Outcome{Rows: 1})
		}
		if i%10 == 0 {
			attempt(b, eventlog.QueryLogged, "same", "a", after)
		}
	}
	summary, alerts, _ := b.Incident(last.IncidentID)
	through := 0
	for _, alert := range alerts {
		through += alert.Answers.Ran
	}
	if summary.Blocked != 100_000 || len(alerts) != keptAlerts || through != 1 || len(b.Alerts()) != maxAlerts {
		t.Errorf("%+v kept %d alerts, %d of which got through", summary, len(alerts), through)
	}
	for _, e := range []*eventlog.Event{earlier, last} {
		if alert, found := b.Find(e.ID); !found || alert.Event != e {
			t.Errorf("the event of %s is lost", e.Client.User)
		}
	}

	for i := range 3 * maxIncidents {
		attempt(b, eventlog.QueryLogged, fmt.Sprint("role", i), "a", 201*time.Second)
	}
	if all := b.Incidents(); len(all) != maxIncidents || len(b.open) != maxIncidents || all[0].ID != last.IncidentID {
		t.Errorf("%d incidents are kept, the first being %+v", len(all), all[0])
	}
}

func TestAStatementThatMetNoQueueIsNotFiled(t *testing.T) {
	b := NewBook()
	for _, waited := range []time.Duration{0, time.Second} {
		e := eventlog.New(eventlog.QueryThrottled, "throttled")
		e.Client, e.Duration = &proxy.Client{}, waited
		b.Add(e)
	}
	if alerts := b.Alerts(); len(alerts) != 1 || alerts[0].Count != 1 || alerts[0].Event.Duration == 0 {
		t.Errorf("got %+v", alerts)
	}
}
