package eventlog

import (
	"crypto/tls"
	"math"
	"net/netip"
	"strings"
)

const ecsVersion = "9.0.0"

var ecsLevels = map[severity]string{informational: "info", low: "info", medium: "warn", high: "error"}

func (ob observer) ecs(o object, e numbered) {
	o.text("@timestamp", e.Time.UTC().Format("2006-01-02T15:04:05.000000Z"))
	o.text("message", e.Message)
	o.single("log", "level", ecsLevels[e.severity()])
	o.single("ecs", "version", ecsVersion)
	o.nest("event", func(o object) { ecsEvent(o, e) })
	if e.Rule != "" {
		o.nest("rule", func(o object) {
			o.text("id", e.Rule)
			o.text("name", e.Rule)
			o.text("ruleset", "pgmoat")
			o.text("version", e.InForce.Policy)
		})
	}
	if e.Client != nil {
		ecsClient(o, e.Event)
	}
	o.single("error", "code", e.Code)
	if s := e.Statement; s != nil {
		o.single("trace", "id", s.TraceID)
		if s.Injection {
			o.nest("threat", ecsThreat)
		}
	}
	o.nest("observer", func(o object) {
		o.text("type", "firewall")
		o.text("product", "pgmoat")
		o.text("version", ob.version)
		o.text("hostname", ob.hostname)
	})
	o.nest("pgmoat", func(o object) { ownFields(o, e) })
}

func ecsEvent(o object, e numbered) {
	kind, categories, types := "event", []string{"intrusion_detection", "database"}, []string{"allowed", "access"}
	switch {
	case e.Action == Started:
		categories, types = []string{"process"}, []string{"start"}
	case e.Action == Stopped:
		categories, types = []string{"process"}, []string{"end"}
	case e.Action == Reloaded || e.Action == ReloadFailed:
		categories, types = []string{"configuration"}, []string{"change"}
	case e.Client == nil:
		categories, types = []string{"process"}, []string{"info"}
	case e.Action == IncidentClosed || e.Action == StatementInjectable:
		types = []string{"info"}
	case e.Denied():
		types[0] = "denied"
	}
	if e.isAlert() {
		kind = "alert"
	}
	outcome := "success"
	if e.Failed || e.Denied() {
		outcome = "failure"
	}
	o.text("id", e.ID)
	o.AddUint64("sequence", e.sequence)
	o.text("kind", kind)
	o.list("category", categories...)
	o.list("type", types...)
	o.text("action", string(e.Action))
	o.text("outcome", outcome)
	o.text("reason", e.Reason)
	o.text("module", "pgmoat")
	o.text("dataset", "pgmoat.firewall")
	o.number("severity", int64(e.severity()))
	o.number("duration", e.Duration.Nanoseconds())
	if s := e.Statement; s != nil && s.ShapeID != "" {
		o.AddFloat64("risk_score", math.Round(s.Score*1e4)/1e4)
		o.AddFloat64("risk_score_norm", math.Round(s.Score*1e4)/1e2)
	}
}

func endpoint(o object, key string, address netip.AddrPort) {
	if address.IsValid() {
		o.nest(key, func(o object) {
			o.text("ip", address.Addr().String())
			o.number("port", int64(address.Port()))
		})
	}
}

func ecsClient(o object, e *Event) {
	c := e.Client
	endpoint(o, "source", c.Address)
	endpoint(o, "destination", c.Server)
	o.single("user", "name", c.User)
	o.nest("related", func(o object) {
		var addresses []string
		for _, address := range []netip.Addr{c.Address.Addr(), c.Server.Addr()} {
			if address.IsValid() && (addresses == nil || address != c.Address.Addr()) {
				addresses = append(addresses, address.String())
			}
		}
		o.list("ip", addresses...)
		o.list("user", c.User)
	})
	o.nest("network", func(o object) {
		o.text("transport", "tcp")
		o.text("protocol", "postgresql")
	})
	o.nest("tls", func(o object) {
		if o.AddBool("established", c.TLSVersion != 0); c.TLSVersion != 0 {
			o.text("version", strings.TrimPrefix(tls.VersionName(c.TLSVersion), "TLS "))
		}
	})
	o.nest("db", func(o object) {
		o.single("system", "name", "postgresql")
		o.text("namespace", c.Database)
		if s := e.Statement; s != nil {
			o.single("query", "text", s.Text)
			o.single("operation", "name", s.Operation)
		}
		o.single("response", "status_code", e.Code)
	})
}

// SQL injection in MITRE ATT&CK.
const (
	attackTactic, attackTacticName       = "TA0001", "Initial Access"
	attackTechnique, attackTechniqueName = "T1190", "Exploit Public-Facing Application"
)

func ecsThreat(o object) {
	o.text("framework", "MITRE ATT&CK")
	o.nest("tactic", func(o object) {
		o.list("id", attackTactic)
		o.list("name", attackTacticName)
	})
	o.nest("technique", func(o object) {
		o.list("id", attackTechnique)
		o.list("name", attackTechniqueName)
	})
}
