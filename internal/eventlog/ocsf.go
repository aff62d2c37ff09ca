package eventlog

import (
	"cmp"
	"math"

	"go.uber.org/zap/zapcore"
)

const ocsfVersion = "1.6.0"

const detectionFinding = 2004

// ocsfClass returns an event's class and activity: Datastore Activity for what
// clients do, Detection Finding for an incident, and Application Lifecycle for pgmoat's own events.
func ocsfClass(e *Event) (class, activity int64) {
	const datastore, lifecycle = 6005, 6002
	switch {
	case e.Action == IncidentClosed:
		return detectionFinding, 3 // Close
	case e.AboutConnection():
		return datastore, 3 // Connect
	case e.Client != nil:
		return datastore, 4 // Query
	case e.Action == Started:
		return lifecycle, 3
	case e.Action == Stopped:
		return lifecycle, 4
	}
	return lifecycle, 99 // Other
}

// ocsfControl returns the action and disposition of the security_control profile.
func ocsfControl(e *Event) (action, disposition int64) {
	const allowed, denied, observed = 1, 2, 3
	const passed, blocked, delayed, detected, logged = 1, 2, 14, 15, 17
	switch {
	case e.Denied():
		return denied, blocked
	case e.Undelayed():
		return allowed, passed
	case e.Action == QueryThrottled:
		return allowed, delayed
	case e.Would != "":
		return observed, detected
	}
	return observed, logged
}

func (ob observer) ocsf(o object, e numbered) {
	const classesInCategory, success, failure = 1000, 1, 2
	class, activity := ocsfClass(e.Event)
	o.number("time", e.Time.UnixMilli())
	o.number("category_uid", class/classesInCategory)
	o.number("class_uid", class)
	o.number("activity_id", activity)
	o.number("type_uid", class*100+activity)
	o.number("severity_id", int64(e.severity()))
	o.text("message", e.Message)
	if e.Failed || e.Denied() {
		o.number("status_id", failure)
	} else { // for a finding this is New, since nobody has reviewed it
		o.number("status_id", success)
	}
	o.text("status_code", e.Code)
	o.text("status_detail", e.Reason)
	o.number("duration", e.Duration.Milliseconds())
	product := func(o object) {
		o.text("name", "pgmoat")
		o.text("vendor_name", "pgmoat")
		o.text("version", ob.version)
	}
	o.nest("metadata", func(o object) {
		o.text("version", ocsfVersion)
		o.text("uid", e.ID)
		o.AddUint64("sequence", e.sequence)
		o.text("event_code", string(e.Action))
		o.nest("product", product)
		if e.Client != nil {
			o.list("profiles", "security_control")
		}
		if e.Statement != nil {
			o.text("correlation_uid", e.Statement.TraceID)
		}
	})
	switch {
	case e.Client == nil:
		o.nest("app", product)
	case class == detectionFinding:
		ocsfFinding(o, e.Event)
	default:
		ocsfClient(o, e.Event)
	}
	o.nest("unmapped", func(o object) {
		o.text("hostname", ob.hostname)
		o.nest("pgmoat", func(o object) { ownFields(o, e) })
	})
}

func ocsfClient(o object, e *Event) {
	const relational = 1
	action, disposition := ocsfControl(e)
	o.number("action_id", action)
	o.number("disposition_id", disposition)
	o.AddBool("is_alert", e.isAlert())
	// These are required, and a client may be refused before it has named them.
	o.nest("actor", func(o object) { o.single("user", "name", cmp.Or(e.Client.User, "unknown")) })
	o.nest("database", func(o object) {
		o.text("name", cmp.Or(e.Client.Database, "unknown"))
		o.number("type_id", relational)
	})
	endpoint(o, "src_endpoint", e.Client.Address)
	endpoint(o, "dst_endpoint", e.Client.Server)
	if e.Rule != "" {
		o.nest("firewall_rule", func(o object) {
			o.text("name", e.Rule)
			o.text("version", e.InForce.Policy)
		})
	}
	s := e.Statement
	if s == nil {
		return
	}
	o.nest("query_info", func(o object) {
		o.text("query_string", s.Text)
		o.text("uid", s.ShapeID)
	})
	o.AddFloat64("risk_score", math.Round(s.Score*100))
	if s.Injection {
		_ = o.AddArray("attacks", zapcore.ArrayMarshalerFunc(func(list zapcore.ArrayEncoder) error {
			return list.AppendObject(members(ocsfAttack))
		}))
	}
}

func ocsfFinding(o object, e *Event) {
	const machineLearning = 4
	o.AddBool("is_alert", true)
	o.number("count", int64(e.Incident.Events))
	o.nest("finding_info", func(o object) {
		o.text("uid", e.IncidentID)
		o.text("title", e.Reason)
		o.nest("analytic", func(o object) {
			o.text("name", "pgmoat injection score")
			o.number("type_id", machineLearning)
		})
	})
	_ = o.AddArray("evidences", zapcore.ArrayMarshalerFunc(func(list zapcore.ArrayEncoder) error {
		return list.AppendObject(members(func(o object) {
			o.nest("actor", func(o object) { o.single("user", "name", e.Client.User) })
			endpoint(o, "src_endpoint", e.Client.Address)
		}))
	}))
}

func ocsfAttack(o object) {
	o.nest("tactic", func(o object) {
		o.text("uid", attackTactic)
		o.text("name", attackTacticName)
	})
	o.nest("technique", func(o object) {
		o.text("uid", attackTechnique)
		o.text("name", attackTechniqueName)
	})
}
