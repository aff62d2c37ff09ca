// Package sqltree finds the tables, schemas and functions that a statement
// names. The entry point is [Parser.Structure].
//
// PostgreSQL's grammar is C code that deep input can crash, so it runs in child
// processes: the same binary, whose main must hand over to package worker when
// [IsWorker] says so. Traffic reaches a child as SQL rebuilt from our tokens. It
// sees no values, and cannot disagree with the lexer about where a string ends.
package sqltree

import (
	"maps"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/policy"
)

const (
	// maxSQLBytes bounds one statement once its values are masked and its lists folded.
	maxSQLBytes = 256 << 10
	// smallSQLBytes is too little to be slow or to overflow a stack. Such
	// statements have children of their own, which larger ones cannot hold up.
	smallSQLBytes = 4 << 10
	// timeLimit covers one message: waiting for children, and all its parses.
	timeLimit  = 5 * time.Second
	cacheBytes = 16 << 20
)

// Parser may be used from many goroutines. It starts children when it needs them.
type Parser struct {
	small, large *pool
	timeLimit    time.Duration
	cache        *otter.Cache[string, *Reply]
	parses       atomic.Uint64
	failures     atomic.Uint64
}

// New returns a parser, which must be closed.
func New() *Parser {
	children := min(max(runtime.GOMAXPROCS(0)/2, 1), 4)
	return &Parser{
		small: newPool(children), large: newPool(children), timeLimit: timeLimit,
		cache: otter.Must(&otter.Options[string, *Reply]{
			MaximumWeight: cacheBytes,
			// A reply repeats its names, at 32 bytes or more each.
			Weigher: func(sql string, r *Reply) uint32 {
				return uint32(256 + 2*len(sql) + 48*(len(r.Tables)+len(r.Written)+len(r.Functions)+len(r.Fields)+len(r.Aliases)))
			},
		}),
	}
}

// Close ends the children, after the parses in progress.
func (p *Parser) Close() {
	p.small.close()
	p.large.close()
}

// Stats counts the statements sent to children, and those that a child died on,
// took too long over or could not be started for.
func (p *Parser) Stats() (parses, failures uint64) { return p.parses.Load(), p.failures.Load() }

// Structure describes a lexed text. It never fails: what cannot be parsed is a
// [policy.Gap]. The result may be kept for as long as any other analysis of the
// text (mind t.ValuesRead), unless final is false because a child failed. willWait, if not nil, is
// called before each wait for a child.
func (p *Parser) Structure(t *sqlsyntax.Text, willWait func()) (structure *policy.Structure, final bool) {
	r := p.read(t, willWait)
	return &policy.Structure{Statements: r.statements}, !r.failed
}

// Aliases maps each table alias in a lexed text to its table's name. It leaves
// out what cannot be parsed.
func (p *Parser) Aliases(t *sqlsyntax.Text) map[string]string {
	aliases := map[string]string{}
	for reply := range p.read(t, nil).replies {
		maps.Copy(aliases, reply.Aliases)
	}
	return aliases
}

// parse returns what a child says about one rebuilt statement, or why it says nothing.
func (p *Parser) parse(sql []byte, deadline time.Time, willWait func()) (*Reply, error) {
	if reply, ok := p.cache.GetIfPresent(string(sql)); ok {
		return reply, nil
	}
	if willWait != nil {
		willWait()
	}
	lane := p.small
	if len(sql) > smallSQLBytes {
		lane = p.large
	}
	p.parses.Add(1)
	reply, err := lane.ask(Request{SQL: sql}, deadline)
	if err != nil {
		p.failures.Add(1)
		return nil, err
	}
	p.cache.Set(string(sql), reply)
	return reply, nil
}
