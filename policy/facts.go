package policy

import (
	"net/netip"
	"time"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// Truth is the value of a condition. The zero value is Unknown.
type Truth uint8

// The three values.
const (
	Unknown Truth = iota
	False
	True
)

// TruthOf converts a known answer.
func TruthOf(b bool) Truth {
	if b {
		return True
	}
	return False
}

func (t Truth) and(u Truth) Truth {
	if t == False || u == False {
		return False
	}
	return min(t, u)
}

func (t Truth) or(u Truth) Truth {
	if t == True || u == True {
		return True
	}
	return min(t, u)
}

// is compares the value with the one that a rule asks for.
func (t Truth) is(want bool) Truth {
	if t == Unknown {
		return Unknown
	}
	return TruthOf((t == True) == want)
}

// Facts is what is known about one message and who sent it.
type Facts struct {
	// User is the login role. An empty User or Database, like an invalid
	// Address, is unknown.
	User, Database string
	Address        netip.Addr
	// SearchPath holds the schemas that the client asked for when it logged in.
	SearchPath []string

	// Unreadable means that the text could not be lexed, so that every fact
	// about it is unknown.
	Unreadable bool
	Shape      [16]byte
	// Commands holds the kind of every statement, nested ones included.
	Commands sqltext.CommandSet
	// Dynamic means that the message runs SQL that it builds at run time, so
	// that Commands may be incomplete.
	Dynamic    bool
	Statements int
	// HasQuery means that one of the statements is by itself a query, a write or a call.
	HasQuery bool
	Score    float64

	// ProfileScore is for a text that breaks out of a usual statement. Only the built-in rules read it.
	ProfileScore float64
	// Known says whether the baseline trusts the shape for this role.
	Known Truth

	Predicted     time.Duration
	HasPrediction bool
	// Unreliable means that the prediction comes from a model that is often wrong.
	Unreliable         bool
	PlanCost, PlanRows float64
	HasPlan            bool

	// Behaviour is nil until the statement is about to run. No condition on it holds before.
	Behaviour *Behaviour

	// Structure is nil until it is fetched: see [Decision.NeedsStructure].
	Structure *Structure
}

// Structure is what a parser found in a message. It is shared read-only.
type Structure struct{ Statements []Statement }

// Name is a table or function as a statement spells it. Schema is often empty.
type Name struct{ Schema, Name string }

// Statement is what one statement touches, at any depth.
type Statement struct {
	Commands sqltext.CommandSet
	// Tables holds every relation that is named, and Written those of them that
	// are changed, in their rows or their definition.
	Tables, Written []Name
	Functions       []Name
	// Fields holds the f of each t.f, which calls f(t) unless t has such a column.
	Fields []Name
	// Schemas holds schemas that are named by themselves, as in DROP SCHEMA or
	// SET search_path, and those of other objects that DDL is about, such as types.
	Schemas []string
	// MissingWhere holds update or delete if one of that kind has no WHERE.
	MissingWhere sqltext.CommandSet
	// Gap is set if the facts above may be incomplete.
	Gap *Gap
	// Parts holds again, one by one, the commands other than queries and writes that
	// count as this statement, such as the DDL in a DO block. Each needs its own excuse.
	Parts []Statement
}

// Gap describes the part of a statement that could not be parsed.
type Gap struct {
	// Reason is a phrase for the event. It holds none of the statement's text.
	Reason string
	// Names holds every name in that part: what is absent is not touched.
	Names []string
	// AnyName means that SQL is built at run time, so that Names proves nothing.
	AnyName bool
	// AnySchema means that search_path is set to something computed.
	AnySchema bool
	// MayLackWhere holds update or delete if that part may have one without a WHERE.
	MayLackWhere sqltext.CommandSet
}
