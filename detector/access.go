package detector

import (
	"bytes"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// call looks at a function that delays, or that reaches beyond the statement's tables.
func (in *inspector) call(id sqltext.NodeID) {
	node, own := &in.nodes[id], in.facts[id].own
	parent := &in.nodes[node.Parent]
	if parent.Kind == sqltext.NodeCast {
		parent = &in.nodes[parent.Parent]
	}
	hidden := in.app && in.within(id, steering|inCase|inSubquery)
	switch {
	case own&sleeps != 0:
		// Alone, or beside a table's columns, a delay is how people try out timeouts.
		if hidden || in.within(id, inCase|inFilter|inOrder) || in.app && parent.Kind != sqltext.NodeBlock {
			in.report(SleepHidden, id)
		}
	case own&touchesFiles != 0:
		in.report(FileAccess, id)
		if in.app && (hidden || unrelated(node)) && !in.imports(node) || isSystemPath(in.lastString(node)) {
			in.report(FileHidden, id)
		}
	case own&reaches != 0:
		if in.app && unrelated(node) && (hidden && node.Clause != sqltext.ClauseFrom || parent.Kind != sqltext.NodeBlock) || node.Uses&sqltext.UsesTable != 0 && in.namesHost(node) {
			in.report(ReachHidden, id)
		}
	case own&readsVersion != 0:
		// A row that records the login too is an audit's.
		if audit := node.Clause == sqltext.ClauseValues && in.has(node.Parent, readsLogin) && parent.Kind == sqltext.NodeList; in.app && in.within(id, steering) && !audit {
			in.report(ServerVersion, id)
		}
	case own&worksHard != 0:
		// Tests write long strings on purpose, but do not hash or measure them.
		if in.app && (in.within(id, inFilter|inOrder) || parent.Kind == sqltext.NodeCall && own&generates == 0) && node.Clause != sqltext.ClauseFrom {
			in.report(HeavyWork, id)
		}
	case own&decodes != 0:
		if in.app && unrelated(node) && in.facts[node.Child].own&decodes != 0 {
			in.report(EncodedText, id)
		}
	case own&(dissects|codes) != 0:
		if hidden && unrelated(node) && (own == codes || node.Clause == sqltext.ClauseLimit) && in.has(id, readsApp|readsCatalog|readsServer) {
			in.report(PeekHidden, id)
		}
	case in.has(id, decodes):
		in.concatenation(id)
	}
}

// imports reports whether a call is the lo_import of an INSERT or UPDATE, which is its documented use.
func (in *inspector) imports(call *sqltext.Node) bool {
	parent := in.nodes[call.Parent].Kind
	return in.isNamed(call, "lo_import") && (parent == sqltext.NodeList || parent == sqltext.NodeBlock) && (call.Clause == sqltext.ClauseValues || call.Clause == sqltext.ClauseSet)
}

// namesHost reports whether a call's first argument builds a connection string around data.
func (in *inspector) namesHost(call *sqltext.Node) bool {
	first := &in.nodes[call.Child]
	return first.Kind == sqltext.NodeChain && first.Uses&sqltext.UsesTable != 0 &&
		bytes.Contains(in.t.Eval(first.Child).Text, []byte("host"))
}

// lastString returns the last of a call's arguments that is constant text.
func (in *inspector) lastString(call *sqltext.Node) []byte {
	last := sqltext.NodeID(0)
	for id := call.Child; id != 0; id = in.nodes[id].Next {
		if in.t.Eval(id).Type == sqltext.TypeText {
			last = id
		}
	}
	return in.t.Eval(last).Text
}

// isSystemPath reports whether a path leads to the machine's accounts, keys,
// web root or start-up files rather than to data.
func isSystemPath(path []byte) bool {
	for _, part := range [...]string{
		"/etc", "/root", "/proc/self", "/var/www", "/var/spool", "../", ".ssh", ".pgpass", ".php", ".jsp", ".so", ".bash", "server.key",
	} {
		if at := bytes.Index(path, []byte(part)); at >= 0 && (part[0] != '/' || at == 0 || path[at-1] == '/' || path[at-1] == '.') {
			next := path[at+len(part):]
			if len(next) == 0 || part == "../" || next[0] == '/' || next[0] == '_' {
				return true
			}
		}
	}
	return string(path) == "/"
}

// command looks at the statements that reach the server's files and programs without a function.
func (in *inspector) command(s *sqltext.Statement) {
	if s.Command != sqltext.CmdCopy && s.Command != sqltext.CmdCreate && in.code == sqltext.NotCode {
		return
	}
	copying := false // PL/pgSQL puts words such as BEGIN before a statement's own
	for i := s.From; i+1 < s.To; i++ {
		switch token, next := in.t.Tokens[i], in.t.Tokens[i+1]; {
		case token.Is(sqltext.KwCopy):
			copying = true
		case copying && (token.Is(sqltext.KwTo) || token.Is(sqltext.KwFrom)):
			in.copyEnd(i, s.To)
		case token.Is(sqltext.KwAs) && next.Kind == sqltext.String && in.t.At(i+2).Kind == sqltext.Comma && s.Command == sqltext.CmdCreate:
			if library := in.contents(next); bytes.Contains(library, []byte("libc.")) || hasPrefix(library, "/tmp/") || hasPrefix(library, `\\`) {
				in.reportTokens(NativeCode, s.From, s.To)
			}
		}
	}
}

// copyEnd looks at what follows the TO or FROM at token i of a COPY.
func (in *inspector) copyEnd(i, end int) {
	switch next := in.t.At(i + 1); {
	case next.Is(sqltext.KwProgram) && (in.t.At(i+2).Kind == sqltext.String || in.t.At(i+2).Kind == sqltext.Operator):
		in.reportTokens(Program, i, end)
	case next.Kind == sqltext.String && (in.t.At(i-1).Kind == sqltext.Close || in.t.At(i-1).IsName() && !in.t.At(i-1).Is(sqltext.KwSimilar)):
		in.reportTokens(FileAccess, i, i+2)
		if isSystemPath(in.contents(next)) {
			in.reportTokens(FileHidden, i, i+2)
		}
	}
}
