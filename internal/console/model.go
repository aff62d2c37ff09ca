package console

import (
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"net/netip"
	"strings"

	"github.com/pgmoat/pgmoat/internal/explain"
	"github.com/pgmoat/pgmoat/internal/guard"
)

func (c *Console) model(*http.Request) (any, *problem) {
	model := c.Guard.Rules().Model
	out := struct {
		Kind string `json:"kind"`
		Hash string `json:"hash"`
		// Tables is empty for any model but the built-in one.
		Tables []explain.Table `json:"tables"`
	}{model.Kind(), model.Hash(), []explain.Table{}}
	if figures := explain.ShippedFigures(); figures.Model == model.Hash() {
		out.Tables = append(out.Tables, figures.Tables...)
	}
	return out, nil
}

// trial is a statement to explain. It comes in a body, since URLs get logged.
type trial struct {
	SQL      string     `json:"sql"`
	User     string     `json:"user"`
	Database string     `json:"database"`
	Address  netip.Addr `json:"address"`
	Flip     []string   `json:"flip"`
}

const maxTrial = 256 << 10

func (c *Console) explain(r *http.Request) (any, *problem) {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return nil, &problem{http.StatusUnsupportedMediaType, "send Content-Type: application/json"}
	}
	var asked trial
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxTrial))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&asked)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, &problem{http.StatusRequestEntityTooLarge, "the statement is above 256 kB: give it to `pgmoat explain`"}
	}
	if err != nil {
		return nil, badRequest("the body must be an object with sql, and perhaps user, database, address and flip: " + err.Error())
	}
	if strings.TrimSpace(asked.SQL) == "" {
		return nil, badRequest("give a statement")
	}
	c.working.Lock()
	defer c.working.Unlock()
	explanation, err := c.Guard.Explain(guard.Input{SQL: []byte(asked.SQL), User: asked.User, Database: asked.Database, Address: asked.Address}, asked.Flip...)
	if err != nil {
		return nil, badRequest(err.Error())
	}
	return explanation, nil
}
