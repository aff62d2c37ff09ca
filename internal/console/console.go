// Package console serves the pages and JSON API of the admin port.
// The entry points are [New], and [Gate] to put in front of it.
package console

import (
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/incident"
	"github.com/pgmoat/pgmoat/proxy"
)

//go:embed web/*.html web/*.css web/*.js web/*.svg
var web embed.FS

// Options name what the console shows.
type Options struct {
	Guard     *guard.Guard
	Incidents *incident.Book
	Version   string
	// The proxy and the log start after the console, so they are asked for when needed.
	Server        func() *proxy.Server
	DroppedEvents func() uint64
}

// Console is an [http.Handler]. Its charts move with [Console.Tick].
type Console struct {
	http.Handler
	Options
	started time.Time
	traffic traffic
	// working is held for a chart or an explanation, so that they take one processor at most.
	working sync.Mutex
}

// New returns a console.
func New(options Options) *Console {
	routes := http.NewServeMux()
	c := &Console{Handler: routes, Options: options, started: time.Now()}
	files, _ := fs.Sub(web, "web") // the name is valid
	routes.Handle("GET /", http.FileServerFS(files))
	for pattern, answer := range map[string]endpoint{
		"GET /api/v1/status":         c.status,
		"GET /api/v1/traffic":        c.trafficOverTime,
		"GET /api/v1/alerts":         c.alerts,
		"GET /api/v1/events/{id}":    c.event,
		"GET /api/v1/incidents":      c.incidents,
		"GET /api/v1/incidents/{id}": c.incident,
		"GET /api/v1/injectable":     c.injectable,
		"GET /api/v1/clients":        c.clients,
		"GET /api/v1/sessions":       c.sessions,
		"GET /api/v1/timing":         c.timing,
		"GET /api/v1/throttles":      c.throttles,
		"GET /api/v1/model":          c.model,
		"POST /api/v1/explain":       c.explain,
		"GET /api/":                  noSuchPath,
	} {
		routes.Handle(pattern, answer)
	}
	routes.HandleFunc("GET /charts/{name}", c.chart)
	return c
}

// problem is the body of every answer but 200.
type problem struct {
	status  int
	Message string `json:"error"`
}

func badRequest(message string) *problem { return &problem{http.StatusBadRequest, message} }

func noSuchPath(*http.Request) (any, *problem) {
	return nil, &problem{http.StatusNotFound, "the API has no such path, or not for this method: docs/console.md lists them"}
}

// endpoint answers with a value, which is sent as JSON.
type endpoint func(*http.Request) (any, *problem)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, fault := e(r)
	reply(w, body, fault)
}

func reply(w http.ResponseWriter, body any, fault *problem) {
	w.Header().Set("Content-Type", "application/json")
	if fault != nil {
		w.WriteHeader(fault.status)
		body = fault
	}
	_ = json.NewEncoder(w).Encode(body) // the reader has gone
}
