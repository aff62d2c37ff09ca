package detector

import "github.com/pgmoat/pgmoat/internal/sqltext"

// unions compares each arm of a UNION with the one before it. Honest arms
// resemble each other; an injected one has only its number of columns to match.
func (in *inspector) unions(id sqltext.NodeID) {
	first := in.nodes[id].Child
	if in.nodes[first].Next == 0 || !in.app {
		return
	}
	var seen traits
	host := in.arm(first)
	for before, block := first, in.nodes[first].Next; block != 0; before, block = block, in.nodes[block].Next {
		added := in.arm(block)
		if seen |= in.facts[before].traits; in.nodes[block].Join != sqltext.OpNone && seen&readsApp != 0 {
			in.union(before, block, host, added, seen)
		}
		host = added
	}
}

func (in *inspector) union(before, block sqltext.NodeID, host, added arm, seen traits) {
	from, to := int(in.nodes[before].To), int(in.nodes[block].To)
	report := func(f Feature, holds bool) {
		if holds {
			in.reportTokens(f, from, to)
		}
	}
	news := in.facts[block].traits &^ seen
	report(UnionServer, added.selected&news&(readsServer|readsSetting|sleeps|touchesFiles|reaches) != 0 && added.table == 0 ||
		news&(readsCatalog|readsVersion|sleeps|touchesFiles) != 0 && !in.has(block, readsApp))
	bracketed := in.nodes[in.nodes[before].Child].Kind == sqltext.NodeQuery && in.nodes[in.nodes[before].Child].Clause != sqltext.ClauseSelect &&
		in.nodes[in.nodes[before].Child].Next == 0
	if bracketed || in.nodes[block].Join != sqltext.OpUnion {
		return
	}
	report(UnionSecret, in.selectsSecret(added) && !in.selectsSecret(host))
	filter := &in.nodes[host.filter]
	if !in.has(host.filter, holdsValue) && !in.takesValue(host) || in.isRecursive(added) {
		return
	}
	nested := in.nodes[in.nodes[block].Parent].Parent != 0
	report(UnionTop, !nested)
	report(UnionNested, nested)
	constants := added.table == 0 && in.nodes[block].Uses&sqltext.UsesParam == 0 && (!nested || unrelated(&in.nodes[block]))
	// A list of choices gains a row such as 0, 'None'.
	choice := constants && added.items == 2 && in.t.Tokens[in.nodes[added.first].From].Kind == sqltext.Number &&
		in.t.Tokens[in.nodes[added.last].From].Kind == sqltext.String && in.isUnset(added.first)
	report(UnionNoTable, constants && !added.named && !choice)
	report(UnionNamedRow, constants && (added.named || choice))
	report(UnionPadded, added.fillers > host.fillers && !choice)
	report(UnionAfterStar, host.star && !added.star)
	if added.table != 0 {
		report(UnionUnfiltered, !in.filters(block, added))
		report(UnionUnrelated, !in.sharesName(host, added))
	}
	report(UnionAfterNothing, filter.Truth == sqltext.TruthFalse || filter.Truth == sqltext.TruthNull || in.findsNothing(in.valueBefore(int32(from))))
}

// takesValue reports whether an arm reads from a function that is given a value.
func (in *inspector) takesValue(a arm) bool {
	return in.nodes[a.table].Kind == sqltext.NodeCall && in.has(a.table, holdsValue)
}

func (in *inspector) isRecursive(a arm) bool {
	for id := a.table; id != 0; id = in.nodes[id].Next {
		if in.nodes[id].Has(sqltext.Local) {
			return true
		}
	}
	return false
}

// filters reports whether an arm chooses among its rows, by WHERE, a join or a subquery.
func (in *inspector) filters(block sqltext.NodeID, a arm) bool {
	if a.filter != 0 {
		return in.nodes[a.filter].Truth != sqltext.TruthTrue
	}
	next := &in.nodes[in.nodes[a.table].Next]
	return in.nodes[a.table].Kind != sqltext.NodeTable || next.Clause == sqltext.ClauseFrom || in.nodes[block].Uses&sqltext.UsesParam != 0
}

// sharesName reports whether two arms read one table, label their rows, or
// select or alias most of their first few columns alike.
func (in *inspector) sharesName(host, added arm) bool {
	sameTable := in.sameName(in.nodes[host.table].Name, in.nodes[added.table].Name)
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
		if x.Kind == sqltext.NodeLiteral && y.Kind == x.Kind && in.t.Tokens[x.From].Kind == sqltext.String && in.t.Tokens[y.From].Kind == sqltext.String {
			return true
		}
		if pairs++; in.sameName(in.outputName(x), in.outputName(y)) || x.Kind == y.Kind && x.Kind != sqltext.NodeColumn {
			alike++
		}
	}
	return 2*alike > pairs || (alike > 0 || sameTable) && added.filter != 0
}

// isBuilt reports whether an arm qualifies or quotes its first column, as a
// query builder does in every arm and an attacker has no cause to.
func (in *inspector) isBuilt(a arm) bool {
	column := &in.nodes[a.first]
	return column.Kind == sqltext.NodeColumn && (column.Name > column.From || in.t.Tokens[column.Name].Kind == sqltext.QuotedName)
}
