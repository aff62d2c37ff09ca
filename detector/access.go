package detector

import (
	"bytes"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// call looks at a function that delays, or that reaches beyond the statement's tables.
func (in *inspector) call(id sqlsyntax.NodeID) {
	node, own := &in.nodes[id], in.facts[id].own
	parent := &in.nodes[node.Parent]
	if parent.Kind == sqlsyntax.NodeCast {
		parent = &in.nodes[parent.Parent]
	}
	// A call is hidden in an application's expression, and spliced where any statement's input would put it.
	hidden := in.app && (in.within(id, steering|inCase|inSubquery) || parent.Kind != sqlsyntax.NodeBlock)
	spliced := in.within(id, inFilter|inOrder|inOperand)
	// Tests write long strings on purpose, but do not hash or measure them.
	measured := parent.Kind == sqlsyntax.NodeCall && in.isNamed(parent, "length", "char_length", "octet_length", "md5", "sha256", "sha512", "hashtext")
	switch {
	case own&sleeps != 0:
		// Alone, or beside a table's columns, a delay is how people try out timeouts.
		if hidden || spliced || measured || in.within(id, inCase) || node.Clause == sqlsyntax.ClauseFrom && in.within(id, inSubquery) {
			in.report(SleepHidden, id)
		}
	case own&touchesFiles != 0:
		in.report(FileAccess, id)
		// An INSERT or UPDATE is where lo_import is meant to be, and monitors list the folders that take no path.
		meant := !spliced && (node.Child == 0 || in.isNamed(node, "lo_import") && in.placeOf(id) == inValue)
		if in.app && (hidden || node.Clause == sqlsyntax.ClauseSelect && unrelated(node)) && !meant || in.opensSystemFile(node, in.app || in.within(id, inOperand) || measured && spliced) {
			in.report(FileHidden, id)
		}
	case own&reaches != 0:
		first := &in.nodes[node.Child]
		host := in.nodes[first.Child].Next
		leaks := first.Kind == sqlsyntax.NodeChain && (in.has(host, readsApp|readsCatalog|readsLogin) || in.isNamed(&in.nodes[host], "version")) &&
			bytes.HasSuffix(in.text(first.Child), []byte("host="))
		used := hidden || spliced && node.Child != 0 || measured && !in.isNamed(node, "lo_get")
		if leaks || unrelated(node) && used && (node.Clause != sqlsyntax.ClauseFrom || parent.Kind != sqlsyntax.NodeBlock) {
			in.report(ReachHidden, id)
		}
	case own&readsVersion != 0:
		// An audit notes the version beside the login, and a heartbeat which server it is on.
		noted := parent.Kind != sqlsyntax.NodeChain && (!in.isNamed(node, "version", "current_setting") || parent.Kind == sqlsyntax.NodeList && in.has(node.Parent, readsLogin))
		if in.app && in.within(id, steering) && !noted {
			in.report(ServerVersion, id)
		}
	case own&worksHard != 0:
		if node.Clause != sqlsyntax.ClauseFrom && (in.app && in.within(id, inFilter|inOrder) || own&generates == 0 && measured && (hidden || spliced)) {
			in.report(HeavyWork, id)
		}
	case own&(dissects|codes) != 0 && hidden && unrelated(node):
		if (own == codes && in.within(id, steering|inCase|inSubquery) || node.Clause == sqlsyntax.ClauseLimit) && in.has(id, readsApp|readsCatalog|readsServer) {
			in.report(PeekHidden, id)
		}
	case own&dissects != 0:
		if in.app && node.Clause == sqlsyntax.ClauseOrder && in.isNamed(node, "substr", "substring") && in.isPassword(&in.nodes[node.Child]) {
			in.report(GuessSecret, id)
		}
	case own&decodes == 0 && in.has(id, decodes):
		in.concatenation(id)
	}
}

// opensSystemFile reports whether an argument is a path outside the server's data. Monitors
// read the server's own settings too, but never where input would have put the call.
func (in *inspector) opensSystemFile(call *sqlsyntax.Node, spliced bool) bool {
	for id := call.Child; id != 0; id = in.nodes[id].Next {
		if path := in.t.Eval(id).Text; isSystemPath(path) || spliced && !in.isNamed(call, "pg_stat_file") && endsWithAny(path, ".conf", "PG_VERSION") {
			return true
		}
	}
	return false
}

// command looks at the statements that reach the server's files and programs without a function.
func (in *inspector) command(s *sqltext.Statement) {
	if s.Command != sqltext.CmdCopy && s.Command != sqltext.CmdCreate && in.code == sqlsyntax.NotCode {
		return
	}
	copying := false // PL/pgSQL puts words such as BEGIN before a statement's own
	for i := s.From; i+1 < s.To; i++ {
		token, next, before := in.t.Tokens[i], in.t.Tokens[i+1], in.t.At(i-1)
		switch ends := copying && (token.Is(sqltext.KwTo) || token.Is(sqltext.KwFrom)); {
		case token.Is(sqltext.KwCopy):
			copying = true
		case ends && next.Is(sqltext.KwProgram) && (in.t.At(i+2).Kind == sqltext.String || in.t.At(i+2).Kind == sqltext.Operator):
			in.reportTokens(Program, i, s.To)
		case ends && next.Kind == sqltext.String && (before.Kind == sqltext.Close || before.IsName() && !before.Is(sqltext.KwSimilar)):
			if in.reportTokens(FileAccess, i, i+2); isSystemPath(in.contents(next)) {
				in.reportTokens(FileHidden, i, i+2)
			}
		case token.Is(sqltext.KwAs) && next.Kind == sqltext.String && in.t.At(i+2).Kind == sqltext.Comma && s.Command == sqltext.CmdCreate:
			if library := in.contents(next); bytes.Contains(library, []byte("libc.")) || startsWithAny(library, "/tmp/", `\\`) {
				in.reportTokens(Program, s.From, s.To)
			}
		}
	}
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
