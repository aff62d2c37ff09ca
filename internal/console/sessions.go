package console

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"net/netip"
	"slices"
	"strconv"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// Session is a client's connection at one moment.
type Session struct {
	ID          uint64      `json:"id"`
	BackendPID  uint32      `json:"backend_pid"`
	State       proxy.State `json:"state"`
	User        string      `json:"user"`
	Database    string      `json:"database"`
	Address     netip.Addr  `json:"address,omitzero"`
	Application string      `json:"application,omitempty"`
	// Statement is the shape of the one that is active or queued, or of an open transaction's last.
	Statement string `json:"statement,omitempty"`
	Shape     string `json:"shape,omitempty"`
	// StateMS is the statement's age, or else how long the session has been idle.
	StateMS       float64     `json:"state_ms"`
	TransactionMS float64     `json:"transaction_ms"`
	Prediction    *prediction `json:"prediction,omitempty"`
	// Throttles are the rules whose slots it holds or, if it is queued, waits for.
	Throttles []string `json:"throttles,omitempty"`
}

func sessionOf(a proxy.Activity) Session {
	c, run, ms := a.Client, guard.DescribeRun(a), timing.Milliseconds
	s := Session{
		ID: c.ID, BackendPID: c.BackendPID, State: a.State, Address: c.Address.Addr(),
		User: eventlog.Cut(c.User, maxName), Database: eventlog.Cut(c.Database, maxName), Application: eventlog.Cut(c.Application, maxName),
		Statement: eventlog.Abridge(run.Text, sqlInLists), Shape: run.ShapeID, StateMS: ms(a.StateAge), TransactionMS: ms(a.TransactionAge), Throttles: run.Throttles,
	}
	if p := run.Prediction; p.Source != timing.None && (a.State == proxy.Active || a.State == proxy.Queued) {
		s.Prediction = &prediction{ms(p.Time), ms(p.Low), ms(p.High), p.Source.String()}
	}
	return s
}

// heldFor is how long the session may have been in the way of others.
func (s *Session) heldFor() float64 {
	if s.State == proxy.Idle {
		return -1
	}
	return max(s.StateMS, s.TransactionMS)
}

func (c *Console) sessions(r *http.Request) (any, *problem) {
	f, fault := filterOf(r)
	if fault != nil {
		return nil, fault
	}
	if r.FormValue("limit") == "" {
		f.limit = math.MaxInt
	}
	found := []Session{}
	for _, a := range c.Server().Activities() {
		if s := sessionOf(a); f.isFor(s.User, s.Address) && f.finds(func() []string {
			return append([]string{s.User, s.Database, s.Address.String(), s.Application, s.Statement, string(s.State), strconv.Itoa(int(s.BackendPID))}, s.Throttles...)
		}) {
			found = append(found, s)
		}
	}
	slices.SortFunc(found, func(a, b Session) int { return cmp.Or(cmp.Compare(b.heldFor(), a.heldFor()), cmp.Compare(a.ID, b.ID)) })
	return found[:min(len(found), f.limit)], nil
}

// Intervention is the answer to a cancel or a close.
type Intervention struct {
	Event string `json:"event"`
	// Session is as it was just before.
	Session Session `json:"session"`
}

// Controls returns the handler that cancels and closes sessions. It belongs behind [Gate.Controls].
func (c *Console) Controls() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("POST /api/v1/sessions/{id}/{action}", endpoint(c.intervene))
	return routes
}

func (c *Console) intervene(r *http.Request) (any, *problem) {
	id, err := strconv.ParseUint(r.PathValue("id"), 10, 64)
	if err != nil {
		return nil, badRequest("a session's id is a whole number: `pgmoat sessions` lists them")
	}
	var e *eventlog.Event
	var was proxy.Activity
	switch r.PathValue("action") {
	case "cancel":
		e = eventlog.New(eventlog.QueryCancelled, "an operator cancelled a statement")
		e.Code = "57014"
		was, err = c.Server().Cancel(r.Context(), id)
	case "close":
		e = eventlog.New(eventlog.ConnectionClosed, "an operator closed a session")
		e.Code = "57P01"
		was, err = c.Server().Disconnect(id, e.ID)
	default:
		return noSuchPath(r)
	}
	switch {
	case errors.Is(err, proxy.ErrNoSession):
		return nil, &problem{http.StatusNotFound, err.Error() + "; give its id, not its backend's process id"}
	case errors.Is(err, proxy.ErrNotRunning):
		return nil, &problem{http.StatusConflict, err.Error()}
	case err != nil:
		return nil, &problem{http.StatusBadGateway, "the server could not be asked to cancel: " + err.Error()}
	}
	s := sessionOf(was)
	e.Client, e.Duration = new(*was.Client), max(was.StateAge, was.TransactionAge)
	e.Reason = "it was " + string(s.State) + ", and the request came from " + hostOf(r.RemoteAddr)
	if s.Shape != "" {
		e.Statement = &eventlog.Statement{Text: s.Statement, ShapeID: s.Shape}
	}
	c.Guard.Emit(e)
	return Intervention{e.ID, s}, nil
}
