package detector

import (
	"bytes"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// unions compares each arm of a UNION with the last that input cannot have written. Honest arms
// resemble each other; an injected one has only its number of columns to match.
func (in *inspector) unions(id sqlsyntax.NodeID) {
	first := in.nodes[id].Child
	if in.nodes[first].Next == 0 || !in.app && !in.tool {
		return
	}
	var seen traits
	host := in.arm(first)
	// A report labels its rows. The first arm's columns come before any input in its filter.
	labelled := host.items > 1 && in.hasItem(host, in.isLabel)
	hostBlock, arms := first, 0
	for before, block := first, in.nodes[first].Next; block != 0; before, block = block, in.nodes[block].Next {
		added := in.arm(block)
		if seen |= in.facts[before].traits; in.nodes[block].Join != sqlsyntax.OpNone && seen&(readsApp|readsCatalog) != 0 {
			in.union(before, block, hostBlock, host, added, seen, labelled && in.hasItem(added, in.isLabel))
		}
		// Any arm after an application's value may be input, so none of them vouches for the next.
		const most = 16 // each reads the host again
		if arms++; arms > most || seen&readsApp == 0 || in.isBracketed(hostBlock) || !in.takesValue(hostBlock, host) {
			hostBlock, host, arms = block, added, 0
		}
	}
}

// takesValue reports whether input in an arm's filter, or in the function that it reads, could reach its end.
func (in *inspector) takesValue(block sqlsyntax.NodeID, a arm) bool {
	return (in.has(a.filter, holdsValue) || in.nodes[a.table].Kind == sqlsyntax.NodeCall && in.has(a.table, holdsValue)) &&
		in.findInputs().before[in.nodes[block].To] >= 0
}

func (in *inspector) union(before, block, hostBlock sqlsyntax.NodeID, host, added arm, seen traits, labelled bool) {
	report := func(f Feature, holds bool) {
		if holds {
			in.reportTokens(f, int(in.nodes[before].To), int(in.nodes[block].To))
		}
	}
	nested, unites := in.nodes[in.nodes[block].Parent].Parent != 0, in.nodes[block].Join == sqlsyntax.OpUnion
	takesValue := in.takesValue(hostBlock, host)
	if seen&readsApp == 0 && (nested || !takesValue) {
		return
	}
	secret := in.selectsSecret(added) && !in.selectsSecret(host) && !in.hasItem(host, in.isAliasedSecret)
	if seen&readsApp == 0 {
		// Tools add rows of constants to the catalog's, but none of NULLs alone, and do not undo their own first arm.
		undone := in.lastTest(host.filter).Truth == sqlsyntax.TruthFalse && in.afterValue(in.lastTest(host.filter))
		nulls := added.table == 0 && added.fillers == added.items && in.isNull(added.first)
		report(UnionServer, undone && (added.fillers > host.fillers || added.table == 0 || in.has(block, readsApp)) || nulls && host.fillers == 0)
		report(UnionSecret, secret && !host.star && host.fillers == 0 && in.nodes[added.table].Kind == sqlsyntax.NodeTable)
		return
	}
	// Reports compare an application's lists with the catalog by EXCEPT.
	news := (added.selected | in.facts[added.table].traits) &^ seen
	if labelled || !unites {
		news &^= readsCatalog | readsServer | readsSetting
	}
	report(UnionServer, news&(readsCredentials|sleeps|touchesFiles|reaches) != 0 ||
		news&(readsCatalog|readsVersion) != 0 && !in.has(block, readsApp) || news&(readsLogin|readsSetting) != 0 && added.table == 0)
	open := unites && !in.isBracketed(hostBlock)
	report(UnionSecret, secret && (open || !host.star && in.hasItem(added, in.isPassword)))
	// Applications unite all sorts in a subquery, or with the rows of a WITH list.
	if !open || nested || !takesValue || labelled || in.has(block, readsLocal) && !in.has(block, readsApp) {
		return
	}
	alike, pairs := in.namesAlike(host, added)
	left := 16 // each try reads the host's value again
	echoed := in.anyTest(added.filter, func(test *sqlsyntax.Node) bool {
		left--
		return left > 0 && in.repeats(test, host.filter, alike > 0)
	})
	filtered := echoed || in.anyTest(added.filter, in.selects) || added.sources > 1 || in.nodes[added.table].Kind != sqlsyntax.NodeTable
	choice := added.table == 0 && (added.named || in.isChoice(added))
	report(UnionTop, true)
	report(UnionNoTable, added.table == 0 && !choice && in.nodes[block].Uses&sqlsyntax.UsesParam == 0)
	report(UnionNamedRow, choice)
	report(UnionPadded, added.fillers > host.fillers && !choice && !echoed)
	report(UnionUnfiltered, !filtered)
	report(UnionUnrelated, added.table != 0 && 2*alike <= pairs && !echoed && (alike == 0 || !filtered))
	report(FindsNothing, in.asksForNothing(in.lastTest(host.filter)) && !echoed && (alike == 0 || !filtered || added.table == 0))
}

// repeats reports whether a test looks for what the filter before it does: a bound value, the same
// one, or a search term. A lone % is an empty term only between arms that are alike.
func (in *inspector) repeats(test *sqlsyntax.Node, filter sqlsyntax.NodeID, alike bool) bool {
	if !matches(test) {
		return test.Uses&sqlsyntax.UsesParam != 0 || in.selects(test) && in.echoes(test, &in.nodes[filter])
	}
	pattern := in.t.Eval(in.nodes[test.Child].Next).Text
	last := in.t.At(int(in.findInputs().before[in.nodes[filter].To]))
	return test.Uses&sqlsyntax.UsesParam != 0 || (alike || len(pattern) > 1) && bytes.Equal(bytes.Trim(pattern, "%"), bytes.Trim(in.contents(last), "%"))
}

// isAliasedSecret recognises NULL AS token, which keeps a place for a later arm's.
func (in *inspector) isAliasedSecret(item *sqlsyntax.Node) bool {
	var buffer nameBuffer
	alias := in.outputName(item)
	return alias != item.Name && namesSecret(buffer.of(in.t, alias))
}

func (in *inspector) isLabel(item *sqlsyntax.Node) bool {
	if item.Kind == sqlsyntax.NodeCast {
		item = &in.nodes[item.Child]
	}
	return item.Kind == sqlsyntax.NodeLiteral && in.t.Tokens[item.From].IsLiteral() && !in.isFiller(item)
}

// isChoice reports whether an arm adds to a list of choices a row such as 0, 'Home' or NULL, 'All'.
func (in *inspector) isChoice(a arm) bool {
	label := bytes.TrimLeft(in.text(a.last), "-(<* ")
	return a.items <= 2 && a.selected == holdsValue && len(label) > 0 && (a.items == 2 && !in.isNull(a.first) && in.isUnset(a.first) ||
		startsWithAny(label, "All", "ALL", "all", "Any", "None", "none", "No ", "Other", "Unknown", "Unassigned", "Select", "Total"))
}

// namesAlike counts how many of two arms' first few columns are named or built alike.
func (in *inspector) namesAlike(host, added arm) (alike, pairs int) {
	var x, y nameBuffer
	own, other := x.of(in.t, in.nodes[host.table].Name), y.of(in.t, in.nodes[added.table].Name)
	// Tables such as sales and sales_2020 are of one kind, and a query builder qualifies the columns of every arm.
	archive := len(other) > len(own) && (bytes.HasPrefix(other, own) || bytes.HasSuffix(other, own))
	switch {
	case host.star && added.star && archive, in.isBuilt(host) && in.isBuilt(added), host.star && host.items > 1, added.selected&counts != 0 && bytes.Equal(own, other):
		return 1, 1
	case host.star && added.star, bytes.Equal(own, other):
		return 1, 2 // without a filter, the second arm undoes the first one's
	}
	const compared = 16
	for a, b := host.first, added.first; pairs < min(compared, host.items, added.items); a, b = in.nodes[a].Next, in.nodes[b].Next {
		x, y := &in.nodes[a], &in.nodes[b]
		if pairs++; in.sameName(in.outputName(x), in.outputName(y)) || x.Kind == y.Kind && (x.Kind != sqlsyntax.NodeColumn || in.nameEndsWith(x, "id") && in.nameEndsWith(y, "id")) {
			alike++
		}
	}
	return alike, pairs
}

func (in *inspector) isBuilt(a arm) bool {
	column := &in.nodes[a.first]
	return column.Kind == sqlsyntax.NodeColumn && (column.Name > column.From || in.t.Tokens[column.Name].Kind == sqltext.QuotedName)
}
