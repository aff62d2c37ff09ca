package detector

import (
	"bytes"
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
)

// nameBuffer holds a name while it is decoded.
type nameBuffer [128]byte

func (b *nameBuffer) of(t *sqlsyntax.Text, token int32) []byte {
	if !t.At(int(token)).IsName() {
		return nil
	}
	return t.AppendName(b[:0], t.Tokens[token])
}

// isNamed reports whether a node's name, which is its function, column or table, is one of those given.
func (in *inspector) isNamed(node *sqlsyntax.Node, names ...string) bool {
	var buffer nameBuffer
	name := buffer.of(in.t, node.Name)
	return slices.ContainsFunc(names, func(other string) bool { return other == string(name) })
}

func startsWithAny(text []byte, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return len(text) >= len(prefix) && text[0] == prefix[0] && string(text[:len(prefix)]) == prefix
	})
}

func endsWithAny(text []byte, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return string(text[max(len(text)-len(suffix), 0):]) == suffix })
}

// lastPart returns a name in lower case, and what follows its last underscore.
func lastPart(name []byte) (whole, last []byte) {
	for i, b := range name {
		if b-'A' < 26 {
			name[i] = b | 0x20
		}
	}
	return name, name[bytes.LastIndexByte(name, '_')+1:]
}

// aboutSecrets end the names of columns that tell of a secret and do not hold it, such as passwordChangedAt.
var aboutSecrets = []string{
	"date", "time", "count", "type", "required", "enabled", "resets", "reset", "expires", "expired", "expiry", "expiration",
	"changed", "change", "updated", "edat", "esat", "attempts", "failures", "version", "length", "policy", "days", "secretary",
}

// namesSecret reports whether a column's name suggests a credential or a card number.
func namesSecret(name []byte) bool {
	name, last := lastPart(name)
	switch string(last) {
	case "pass", "pw", "pwd", "token", "apikey", "ssn", "cvv", "cvc", "pin", "salt":
		return true
	case "at", "id", "on", "age", "set", "name":
		return false
	}
	for i, letter := range name {
		if (letter == 'p' || letter == 's' || letter == 'a' || letter == 'c') && startsSecret(name[i:]) {
			return !endsWithAny(name, aboutSecrets...)
		}
	}
	return false
}

func startsSecret(text []byte) bool {
	return startsWithAny(text, "passw", "passphrase", "secret", "api_key", "private_key", "credit_card", "card_num", "pass_hash", "pw_hash")
}

// namesPassword reports whether a column is a secret of the kind that
// applications neither search, page through nor cast.
func namesPassword(name []byte) bool {
	switch _, last := lastPart(name); string(last) {
	case "pin", "pass", "ssn", "cvv", "cvc", "number", "token", "salt":
		return false
	}
	return namesSecret(name)
}

// namesPrivilege reports whether a column's name suggests that it gives rights.
func namesPrivilege(name []byte) bool {
	switch _, last := lastPart(name); string(last) {
	case "admin", "isadmin", "superuser", "role", "staff", "rolsuper":
		return true
	}
	return namesSecret(name)
}

// mentionsSecret reports whether tokens [from, to) name a secret column.
func (in *inspector) mentionsSecret(from, to int32) bool {
	if !in.secretsFound {
		in.secrets, in.secretsFound = in.secrets[:0], true
		var buffer nameBuffer
		for i := range in.nodes {
			if node := &in.nodes[i]; node.Kind == sqlsyntax.NodeColumn && namesSecret(buffer.of(in.t, node.Name)) {
				in.secrets = append(in.secrets, node.Name)
			}
		}
	}
	i, _ := slices.BinarySearch(in.secrets, from)
	return i < len(in.secrets) && in.secrets[i] < to
}

func (in *inspector) sameName(a, b int32) bool {
	x, y := in.t.At(int(a)), in.t.At(int(b))
	return x.IsName() && y.IsName() && in.t.NameHash(x) == in.t.NameHash(y)
}

func (in *inspector) sameColumn(a, b *sqlsyntax.Node) bool {
	if a.Kind != sqlsyntax.NodeColumn || b.Kind != sqlsyntax.NodeColumn {
		return false
	}
	if a.Name != a.From && b.Name != b.From {
		return in.t.SameText(a, b)
	}
	return in.t.NameHash(in.t.Tokens[a.Name]) == in.t.NameHash(in.t.Tokens[b.Name])
}

// isPassword reports whether a node is a column that [namesPassword].
func (in *inspector) isPassword(node *sqlsyntax.Node) bool {
	var buffer nameBuffer
	return node.Kind == sqlsyntax.NodeColumn && namesPassword(buffer.of(in.t, node.Name))
}

// nameEndsWith reports whether a node's name, in lower case, has one of the endings.
func (in *inspector) nameEndsWith(node *sqlsyntax.Node, endings ...string) bool {
	var buffer nameBuffer
	name, _ := lastPart(buffer.of(in.t, node.Name))
	return endsWithAny(name, endings...)
}
