package detector

import (
	"bytes"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
)

// call looks at a function that delays, or that reaches beyond the statement's tables.
func (in *inspector) call(id sqlsyntax.NodeID) {
	node, own := &in.nodes[id], in.facts[id].own
	parent := &in.nodes[node.Parent]
	if parent.Kind == sqlsyntax.NodeCast {
		parent = &in.nodes[parent.Parent]
	}
	hidden := in.app && in.within(id, steering|inCase|inSubquery)
	switch {
	case own&sleeps != 0:
		// Alone, or beside a table's columns, a delay is how people try out timeouts.
		if hidden || in.within(id, inCase|inFilter|inOrder) || in.app && parent.Kind != sqlsyntax.NodeBlock {
			in.report(SleepHidden, id)
		} else if in.within(id, inOperand) || in.measures(parent) {
			in.report(StallSpliced, id)
		}
	case own&touchesFiles != 0:
		in.report(FileAccess, id)
		if in.app && (hidden || unrelated(node)) && !in.imports(node) || isSystemPath(in.lastString(node)) {
			in.report(FileHidden, id)
		} else if (in.app || in.isSpliced(id) && (unrelated(parent) || parent.Kind != sqlsyntax.NodeCall)) && !in.isNamed(node, "pg_stat_file") && isServerFile(in.text(node.Child)) {
			in.report(ReachSpliced, id)
		}
	case own&reaches != 0:
		if in.app && unrelated(node) && (hidden && node.Clause != sqlsyntax.ClauseFrom || parent.Kind != sqlsyntax.NodeBlock) || node.Uses&sqlsyntax.UsesTable != 0 && in.namesHost(node) {
			in.report(ReachHidden, id)
		} else if in.sendsLogin(node) || unrelated(node) && node.Child != 0 && node.Clause != sqlsyntax.ClauseFrom && (in.isSpliced(id) || in.measures(parent)) {
			in.report(ReachSpliced, id)
		}
	case own&readsVersion != 0:
		if in.app && in.within(id, steering) && !in.keepsRecord(node, parent) {
			in.report(ServerVersion, id)
		}
	case own&worksHard != 0:
		// Tests write long strings on purpose, but do not hash or measure them.
		switch measured := own&generates == 0 && in.measures(parent); {
		case node.Clause == sqlsyntax.ClauseFrom:
		case in.app && (in.within(id, inFilter|inOrder) || measured):
			in.report(HeavyWork, id)
		case measured && in.within(id, steering|inCase|inOperand):
			in.report(StallSpliced, id)
		}
	case own&decodes != 0:
		if in.app && unrelated(node) && in.facts[node.Child].own&decodes != 0 {
			in.report(EncodedText, id)
		}
	case own&(dissects|codes) != 0:
		in.slice(id, hidden)
	case in.has(id, decodes):
		in.concatenation(id)
	}
}

// slice looks at a call that takes a string apart or pads it.
func (in *inspector) slice(id sqlsyntax.NodeID, hidden bool) {
	switch node := &in.nodes[id]; {
	case hidden && unrelated(node) && (in.facts[id].own == codes || node.Clause == sqlsyntax.ClauseLimit) && in.has(id, readsApp|readsCatalog|readsServer):
		in.report(PeekHidden, id)
	case in.app && node.Clause == sqlsyntax.ClauseOrder && in.isNamed(node, "substr", "substring") && in.isPassword(&in.nodes[node.Child]):
		in.report(SortPeeks, id)
	case in.isNamed(node, "lpad", "rpad") && in.within(id, inFilter|inOrder) && in.isMany(in.nodes[node.Child].Next):
		in.report(StallSpliced, id)
	}
}

// isSpliced reports whether a call stands where input would have put it: in a filter or an order, or joined to a literal.
func (in *inspector) isSpliced(id sqlsyntax.NodeID) bool {
	return in.within(id, inFilter|inOrder|inOperand)
}

// measures reports whether a call keeps only the length or the hash of what it is given.
func (in *inspector) measures(call *sqlsyntax.Node) bool {
	return call.Kind == sqlsyntax.NodeCall && in.isNamed(call, "length", "char_length", "octet_length", "md5", "sha224", "sha256", "sha384", "sha512", "hashtext")
}

// keepsRecord reports whether a fact about the server is an audit's, beside the
// login, or tells a heartbeat or a queue which server it is on and since when.
func (in *inspector) keepsRecord(call, parent *sqlsyntax.Node) bool {
	if in.isNamed(call, "inet_server_addr", "inet_server_port", "pg_postmaster_start_time") {
		return parent.Kind != sqlsyntax.NodeChain
	}
	return call.Clause == sqlsyntax.ClauseValues && in.has(call.Parent, readsLogin) && parent.Kind == sqlsyntax.NodeList
}

// sendsLogin reports whether a call connects to a host whose name is made of the login or the version.
func (in *inspector) sendsLogin(call *sqlsyntax.Node) bool {
	first := &in.nodes[call.Child]
	name := in.nodes[first.Child].Next
	return first.Kind == sqlsyntax.NodeChain && (in.has(name, readsLogin) || in.isNamed(&in.nodes[name], "version")) && endsWithAny(in.text(first.Child), "host=")
}

// isServerFile reports whether a path is that of the server's settings or shared catalog, which no monitor joins to a value.
func isServerFile(path []byte) bool {
	return endsWithAny(path, ".conf", "PG_VERSION") || startsWithAny(path, "global/")
}

// imports reports whether a call is the lo_import of an INSERT or UPDATE, which is its documented use.
func (in *inspector) imports(call *sqlsyntax.Node) bool {
	parent := in.nodes[call.Parent].Kind
	return in.isNamed(call, "lo_import") && (parent == sqlsyntax.NodeList || parent == sqlsyntax.NodeBlock) && (call.Clause == sqlsyntax.ClauseValues || call.Clause == sqlsyntax.ClauseSet)
}

// namesHost reports whether a call's first argument builds a connection string around data.
func (in *inspector) namesHost(call *sqlsyntax.Node) bool {
	first := &in.nodes[call.Child]
	return first.Kind == sqlsyntax.NodeChain && first.Uses&sqlsyntax.UsesTable != 0 &&
		bytes.Contains(in.t.Eval(first.Child).Text, []byte("host"))
}

// lastString returns the last of a call's arguments that is constant text.
func (in *inspector) lastString(call *sqlsyntax.Node) []byte {
	last := sqlsyntax.NodeID(0)
	for id := call.Child; id != 0; id = in.nodes[id].Next {
		if in.t.Eval(id).Type == sqlsyntax.TypeText {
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
