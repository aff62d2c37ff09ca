package policy

import (
	"encoding/hex"
	"errors"
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// choose sets target to the index of text among names, in any letter case.
func choose[T ~uint8](target *T, text []byte, names []string) error {
	i := slices.Index(names, strings.ToLower(string(text)))
	if i < 0 {
		return errors.New(suggest(string(text), names))
	}
	*target = T(i)
	return nil
}

// Action is what is done with a statement. A greater one is stronger.
type Action uint8

// The actions.
const (
	Allow Action = iota
	Log
	Throttle
	Block
)

var actionNames = []string{"allow", "log", "throttle", "block"}

func (a Action) String() string { return actionNames[a] }

// UnmarshalText reads the action of a rule.
func (a *Action) UnmarshalText(text []byte) error {
	if strings.EqualFold(string(text), Allow.String()) {
		return errors.New("no rule can override another: add `unless` to the rule that stops the statement")
	}
	err := choose(a, text, actionNames[Log:])
	*a += Log
	return err
}

// Mode says whether a decision is carried out or only logged.
type Mode uint8

// The modes.
const (
	Enforce Mode = iota
	Monitor
)

var modeNames = []string{"enforce", "monitor"}

func (m Mode) String() string { return modeNames[m] }

// UnmarshalText reads a mode.
func (m *Mode) UnmarshalText(text []byte) error { return choose(m, text, modeNames) }

// Scope says who shares a throttle's limits.
type Scope uint8

// The scopes.
const (
	PerRule Scope = iota
	PerUser
	PerDatabase
	PerAddress
)

var scopeNames = []string{"rule", "user", "database", "address"}

func (s Scope) String() string { return scopeNames[s] }

// UnmarshalText reads a scope.
func (s *Scope) UnmarshalText(text []byte) error { return choose(s, text, scopeNames) }

// postgresUnits lets durations be spelled as in postgresql.conf.
var postgresUnits = strings.NewReplacer(" ", "", "min", "m", "sec", "s")

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(postgresUnits.Replace(strings.ToLower(text)))
	if err != nil || d < 0 {
		return 0, errors.New("write a duration with its unit, such as 250ms, 30s, 5m or 1h")
	}
	return d, nil
}

// cutPeriod splits "amount/period", where the period is a unit or a duration.
func cutPeriod(text []byte) (amount string, period time.Duration, ok bool) {
	amount, unit, _ := strings.Cut(string(text), "/")
	if unit = strings.TrimSpace(unit); unit != "" && unicode.IsLetter(rune(unit[0])) {
		unit = "1" + unit
	}
	period, err := parseDuration(unit)
	return amount, period, err == nil && period > 0
}

// Rate is a number of statements for each period. The zero value is no limit.
type Rate struct {
	Count  float64
	Period time.Duration
}

// UnmarshalText reads a rate such as 10/s.
func (r *Rate) UnmarshalText(text []byte) error {
	amount, period, ok := cutPeriod(text)
	count, isNumber := parseNumber(amount)
	if !ok || !isNumber || count == 0 {
		return errors.New("write statements per period, such as 10/s, 600/m or 5/10s")
	}
	*r = Rate{Count: count, Period: period}
	return nil
}

// Budget is an amount of database time for each period. The zero value is no limit.
type Budget struct{ Time, Period time.Duration }

// UnmarshalText reads a budget such as 30s/m.
func (b *Budget) UnmarshalText(text []byte) error {
	amount, period, ok := cutPeriod(text)
	spend, err := parseDuration(amount)
	if !ok || err != nil || spend == 0 {
		return errors.New("write database time per period, such as 30s/m or 10m/h")
	}
	*b = Budget{Time: spend, Period: period}
	return nil
}

// ByteSize is a number of bytes. As in PostgreSQL, 1 kB is 1,024 bytes.
type ByteSize int64

// UnmarshalText reads a size such as 512kB or 64MiB.
func (s *ByteSize) UnmarshalText(text []byte) error {
	lower := strings.ToLower(string(text))
	amount := strings.TrimRightFunc(lower, unicode.IsLetter)
	shift, isUnit := map[string]int{
		"": 0, "b": 0, "kb": 10, "kib": 10, "mb": 20, "mib": 20, "gb": 30, "gib": 30,
	}[lower[len(amount):]]
	number, isNumber := parseNumber(amount)
	size := math.Ldexp(number, shift)
	if !isUnit || !isNumber || size > 1<<60 {
		return errors.New("write a size such as 512kB, 64MiB or 1GB")
	}
	*s = ByteSize(size)
	return nil
}

// Network is one IP address or a CIDR range.
type Network netip.Prefix

// UnmarshalText reads an address or a range.
func (n *Network) UnmarshalText(text []byte) error {
	prefix, err := netip.ParsePrefix(string(text))
	if address, notAddress := netip.ParseAddr(string(text)); notAddress == nil {
		prefix, err = address.Prefix(address.BitLen())
	}
	if err != nil {
		return errors.New("write an IP address or a range such as 10.0.0.0/8; host names are not looked up")
	}
	if prefix != prefix.Masked() {
		return errors.New("it has bits set beyond its mask: did you mean " + prefix.Masked().String() + "?")
	}
	const mappedBits = 96 // ::ffff:0:0/96 holds the IPv4 addresses
	if prefix.Addr().Is4In6() {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-mappedBits)
	}
	*n = Network(prefix)
	return nil
}

func (n Network) String() string { return netip.Prefix(n).String() }

// Networks is a list of addresses and ranges.
type Networks []Network

// Contains reports whether any member holds the address.
func (ns Networks) Contains(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return slices.ContainsFunc(ns, func(n Network) bool { return netip.Prefix(n).Contains(address) })
}

type shapeID [16]byte

func (s *shapeID) UnmarshalText(text []byte) error {
	if len(text) == hex.EncodedLen(len(s)) {
		if _, err := hex.Decode(s[:], text); err == nil {
			return nil
		}
	}
	return errors.New("write the 32 hex digits of pgmoat.shape.id from an event, or of shape from `pgmoat check --json`")
}

func (s shapeID) String() string { return hex.EncodeToString(s[:]) }

// Kinds of statement that a policy may name together.
const (
	ddl         sqltext.CommandSet = 1<<sqltext.CmdCreate | 1<<sqltext.CmdAlter | 1<<sqltext.CmdDrop | 1<<sqltext.CmdComment | 1<<sqltext.CmdTruncate
	dcl         sqltext.CommandSet = 1<<sqltext.CmdGrant | 1<<sqltext.CmdRevoke
	maintenance sqltext.CommandSet = 1<<sqltext.CmdVacuum | 1<<sqltext.CmdAnalyze | 1<<sqltext.CmdReindex |
		1<<sqltext.CmdCluster | 1<<sqltext.CmdRefresh | 1<<sqltext.CmdCheckpoint
)

var (
	groupNames = []string{"dml", "ddl", "dcl", "maintenance", "transaction"}
	groups     = []sqltext.CommandSet{sqltext.Writes, ddl, dcl, maintenance, sqltext.TransactionControl}
)

// statementKind is a command or a group of them.
type statementKind struct {
	name     string
	commands sqltext.CommandSet
}

func (k *statementKind) UnmarshalText(text []byte) error {
	k.name = strings.ToLower(string(text))
	if command, ok := sqltext.CommandNamed(k.name); ok {
		k.commands = command.Set()
	} else if i := slices.Index(groupNames, k.name); i >= 0 {
		k.commands = groups[i]
	} else {
		return errors.New(suggest(k.name, slices.Concat(groupNames, sqltext.AllCommands.Names())))
	}
	return nil
}

func (k statementKind) String() string { return k.name }
