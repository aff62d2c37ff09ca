package detector

import (
	"bytes"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// unions compares each arm of a UNION with the one before it. Honest arms
// resemble each other; an injected one has only its number of columns to match.
func (in *inspector) unions(id sqlsyntax.NodeID) {
	first := in.nodes[id].Child
	if in.nodes[first].Next == 0 || !in.app && !in.tool {
		return
	}
	var seen traits
	host := in.arm(first)
	for before, block := first, in.nodes[first].Next; block != 0; before, block = block, in.nodes[block].Next {
		added := in.arm(block)
		switch seen |= in.facts[before].traits; {
		case in.nodes[block].Join == sqlsyntax.OpNone:
		case seen&readsApp != 0:
			in.union(before, block, host, added, seen)
		case seen&readsCatalog != 0 && in.nodes[id].Parent == 0 && in.has(host.filter, holdsValue):
			in.toolUnion(before, block, host, added)
		}
		host = added
	}
}

func (in *inspector) union(before, block sqlsyntax.NodeID, host, added arm, seen traits) {
	from, to := int(in.nodes[before].To), int(in.nodes[block].To)
	report := func(f Feature, holds bool) {
		if holds {
			in.reportTokens(f, from, to)
		}
	}
	news := in.facts[block].traits &^ seen
	// Reports label each row, and compare an application's lists with the catalog by EXCEPT.
	labelled := in.isLabelled(host) && in.isLabelled(added)
	if labelled || in.nodes[block].Join != sqlsyntax.OpUnion {
		news &^= readsCatalog | readsServer | readsSetting
	}
	report(UnionServer, added.selected&news&(readsServer|readsSetting|sleeps|touchesFiles|reaches) != 0 && added.table == 0 ||
		news&(readsCatalog|readsCredentials|readsVersion|sleeps|touchesFiles) != 0 && !in.has(block, readsApp))
	if in.isBracketed(before) || in.nodes[block].Join != sqlsyntax.OpUnion {
		report(ArmPassword, !host.star && in.hasItem(added, in.isPassword) && in.addsSecret(host, added))
		return
	}
	report(UnionSecret, in.addsSecret(host, added))
	filter := &in.nodes[host.filter]
	if !in.has(host.filter, holdsValue) && !in.takesValue(host) || in.isRecursive(added) {
		return
	}
	nested := in.nodes[in.nodes[block].Parent].Parent != 0
	report(UnionTop, !nested)
	report(UnionNested, nested)
	constants := added.table == 0 && in.nodes[block].Uses&sqlsyntax.UsesParam == 0 && (!nested || unrelated(&in.nodes[block]))
	choice := constants && (labelled || in.isChoice(added))
	report(UnionNoTable, constants && !added.named && !choice)
	report(UnionNamedRow, constants && (added.named || choice))
	report(UnionPadded, added.fillers > host.fillers && !choice)
	report(UnionAfterStar, host.star && !added.star)
	if added.table != 0 {
		report(UnionUnfiltered, !in.filters(block, added))
		report(UnionUnrelated, !in.sharesName(host, added))
	}
	value := in.valueBefore(int32(from))
	undone := filter.Truth == sqlsyntax.TruthFalse || filter.Truth == sqlsyntax.TruthNull
	report(UnionAfterNothing, (undone || in.asksForNothing(host.filter, value) && !in.reusesValue(added, value)) && !in.mirrors(host, added))
}

// toolUnion looks at an arm after a query of the catalog. Tools add rows of
// constants there, but none of NULLs alone, and do not undo their own first arm.
func (in *inspector) toolUnion(before, block sqlsyntax.NodeID, host, added arm) {
	from, to := int(in.nodes[before].To), int(in.nodes[block].To)
	last := in.lastTest(host.filter)
	undone := last.Truth == sqlsyntax.TruthFalse && last.Kind == sqlsyntax.NodeTest && in.valueBefore(last.From) >= 0
	padded := added.table == 0 && added.items > 0 && added.fillers == added.items && in.nodes[block].Next == 0 && in.isNull(added.first) && !added.ordered
	if undone && (added.fillers > host.fillers || added.table == 0 || in.has(block, readsApp)) || padded {
		in.reportTokens(ToolUnion, from, to)
	}
	if !host.star && host.fillers == 0 && in.nodes[added.table].Kind == sqlsyntax.NodeTable && in.addsSecret(host, added) {
		in.reportTokens(ArmPassword, from, to)
	}
}

func (in *inspector) addsSecret(host, added arm) bool {
	return in.selectsSecret(added) && !in.selectsSecret(host) && !in.hasItem(host, in.isAliasedSecret)
}

// isAliasedSecret recognises NULL AS token, which keeps a place for a later arm's.
func (in *inspector) isAliasedSecret(item *sqlsyntax.Node) bool {
	var buffer nameBuffer
	alias := in.outputName(item)
	return alias != item.Name && namesSecret(buffer.of(in.t, alias))
}

// isLabelled reports whether an arm's first item is a string, and it has others.
func (in *inspector) isLabelled(a arm) bool {
	first := &in.nodes[in.uncast(a.first)]
	return a.items > 1 && first.Kind == sqlsyntax.NodeLiteral && in.t.Tokens[first.From].Kind == sqltext.String
}

// isChoice reports whether an arm adds to a list of choices a row such as 0, 'Home' or NULL, 'All'.
func (in *inspector) isChoice(a arm) bool {
	label := bytes.TrimLeft(in.text(a.last), "-(<* ")
	switch {
	case a.items > 2 || len(label) == 0 || a.selected != holdsValue:
		return false
	case startsWithAny(label, "All", "ALL", "all", "Any", "None", "none", "No ", "Other", "Unknown", "Unassigned", "Select", "Total"):
		return true
	}
	return a.items == 2 && in.t.Tokens[in.nodes[a.first].From].Kind == sqltext.Number && in.isUnset(a.first)
}

// takesValue reports whether an arm reads from a function that is given a value.
func (in *inspector) takesValue(a arm) bool {
	return in.nodes[a.table].Kind == sqlsyntax.NodeCall && in.has(a.table, holdsValue)
}

func (in *inspector) isRecursive(a arm) bool {
	for id := a.table; id != 0; id = in.nodes[id].Next {
		if in.nodes[id].Has(sqlsyntax.Local) {
			return true
		}
	}
	return false
}

// filters reports whether an arm chooses among its rows, by WHERE, a join or a subquery.
func (in *inspector) filters(block sqlsyntax.NodeID, a arm) bool {
	if a.filter != 0 {
		return in.nodes[a.filter].Truth != sqlsyntax.TruthTrue
	}
	next := &in.nodes[in.nodes[a.table].Next]
	return in.nodes[a.table].Kind != sqlsyntax.NodeTable || next.Clause == sqlsyntax.ClauseFrom || in.nodes[block].Uses&sqlsyntax.UsesParam != 0
}

// sharesName reports whether two arms read one table, label their rows, or
// select or alias most of their first few columns alike.
func (in *inspector) sharesName(host, added arm) bool {
	sameTable := in.sameName(in.nodes[host.table].Name, in.nodes[added.table].Name)
	if in.isArchive(host, added) || sameTable && added.selected&counts != 0 && in.isLabelled(added) {
		return true
	}
	if host.star && added.star || sameTable && added.selected == 0 {
		return added.filter != 0 // else the second arm undoes the first one's filter
	}
	if in.isBuilt(host) && in.isBuilt(added) {
		return true
	}
	const compared = 16
	alike, pairs := 0, 0
	for a, b := host.first, added.first; a != 0 && b != 0 && pairs < min(compared, host.items, added.items); a, b = in.nodes[a].Next, in.nodes[b].Next {
		x, y := &in.nodes[a], &in.nodes[b]
		if x.Kind == sqlsyntax.NodeLiteral && y.Kind == x.Kind && in.t.Tokens[x.From].Kind == sqltext.String && in.t.Tokens[y.From].Kind == sqltext.String {
			return true
		}
		if pairs++; in.sameName(in.outputName(x), in.outputName(y)) || x.Kind == y.Kind && x.Kind != sqlsyntax.NodeColumn {
			alike++
		}
	}
	return 2*alike > pairs || (alike > 0 || sameTable) && added.filter != 0
}

// isArchive reports whether both arms read all columns, of tables such as sales and sales_2020.
func (in *inspector) isArchive(host, added arm) bool {
	var a, b nameBuffer
	current, archive := a.of(in.t, in.nodes[host.table].Name), b.of(in.t, in.nodes[added.table].Name)
	return host.star && added.star && len(archive) > len(current) && (bytes.HasPrefix(archive, current) || bytes.HasSuffix(archive, current))
}

// isBuilt reports whether an arm qualifies or quotes its first column, as a
// query builder does in every arm and an attacker has no cause to.
func (in *inspector) isBuilt(a arm) bool {
	column := &in.nodes[a.first]
	return column.Kind == sqlsyntax.NodeColumn && (column.Name > column.From || in.t.Tokens[column.Name].Kind == sqltext.QuotedName)
}
