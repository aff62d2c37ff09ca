package baseline

// unordered digests a shape word by word, ignoring the order of the items in
// select lists, SET and RETURNING lists, inserted columns and rows, and
// TRUNCATE. ORMs often build these from hash tables, so their order changes
// whenever the application restarts.
type unordered struct {
	brackets []bracket
	previous string
}

// bracket is the state of the words inside one bracket, or outside all.
type bracket struct {
	// outer covers all before the bracket, and done all in it before the present list.
	outer, done digest
	// items is the sum of the list's finished items.
	items, item digest
	inList      bool
	// verb is the last word here that says what a bracket or SET would start.
	verb string
}

func (b *bracket) take(part digest) {
	if b.inList {
		b.item = around(b.item, part)
	} else {
		b.done = around(b.done, part)
	}
}

func (b *bracket) endList() {
	if b.inList {
		b.done, b.items, b.item, b.inList = around(b.done, b.items+b.item), 0, 0, false
	}
}

// digest covers the words so far.
func (u *unordered) digest() digest {
	b := &u.brackets[len(u.brackets)-1]
	return around(around(b.outer, b.done), around(b.items, b.item))
}

func (u *unordered) add(word string) {
	b, previous := &u.brackets[len(u.brackets)-1], u.previous
	u.previous = word
	syntax := word
	if (previous == "." || previous == "as") && word != "(" && word != "select" || previous == "distinct" && word == "from" {
		syntax = "" // a name, or part of IS DISTINCT FROM
	}
	opensList := false
	switch syntax {
	case "(":
		inList := b.verb == "insert" || b.verb == "values" && (previous == "values" || previous == ",")
		u.brackets = append(u.brackets, bracket{outer: u.digest(), inList: inList})
		return
	case ")":
		if last := len(u.brackets) - 1; last > 0 {
			b.endList()
			u.brackets = u.brackets[:last]
			u.brackets[last-1].take(b.done)
			return
		}
	case ",":
		if b.inList {
			b.items, b.item = b.items+b.item, 0
			return
		}
	case "distinct", "table":
		opensList = previous == "select" || previous == "truncate"
	case "set":
		opensList = b.verb == "update"
	case "select", "returning", "truncate":
		b.verb, opensList = word, true
	case "insert", "update", "values", "from", "where", "on", "union", "intersect", "except", "group", "having",
		"order", "limit", "offset", "for", "restart", "continue", "cascade", ";":
		b.verb = word
		b.endList()
	}
	if opensList {
		b.endList()
	}
	b.take(digestOf(word))
	b.inList = b.inList || opensList
}

func unorderedDigest(words []string) digest {
	u := &unordered{brackets: []bracket{{}}}
	for _, word := range words {
		u.add(word)
	}
	u.add(";")
	return u.digest()
}
