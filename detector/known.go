package detector

import "github.com/pgmoat/pgmoat/internal/sqlsyntax"

// knownName is what a name would mean as a function, a table or a schema.
type knownName struct {
	function, table traits
	// inAnySchema is set for a table that is the catalog's whatever qualifies it, as pg_stat_statements is.
	inAnySchema   bool
	catalogSchema bool

	size     uint8
	spelling [48]byte
}

// knownNames remembers names as they were spelled. An application has few, and
// decoding one and looking it up costs more than all else that is done for its node.
type knownNames struct{ slots *[256]knownName }

// lookUp lends what the name at a token means, until the next call.
func (k *knownNames) lookUp(t *sqlsyntax.Text, at int32) *knownName {
	if k.slots == nil {
		k.slots = new([256]knownName)
	}
	token := t.Tokens[at]
	if !token.IsName() {
		return &noName
	}
	spelling := t.SQL[token.Start:token.End]
	n := len(spelling)
	slot := &k.slots[byte(n*53)+spelling[0]*29+spelling[n/2]*7+spelling[n-1]*3+spelling[max(n-2, 0)]*17]
	if string(slot.spelling[:slot.size]) != string(spelling) {
		var buffer nameBuffer
		*slot = meaningOf(buffer.of(t, at))
		// A name with escapes is rare, and is decoded each time.
		if n <= len(slot.spelling) && token.Flags == 0 {
			slot.size = uint8(copy(slot.spelling[:], spelling))
		}
	}
	return slot
}

var noName = meaningOf(nil)

func meaningOf(name []byte) knownName {
	known := knownName{function: traitsOfFunction(name), table: readsApp}
	switch string(name) {
	case "pg_catalog", "information_schema":
		known.catalogSchema = true
	case "pg_shadow", "pg_authid", "pg_user_mapping", "pg_user_mappings", "pg_hba_file_rules":
		known.table, known.inAnySchema = readsCatalog|readsCredentials, true
		return known
	}
	if startsWithAny(name, "pg_") {
		known.table, known.inAnySchema = readsCatalog, startsWithAny(name, "pg_stat")
	}
	return known
}
