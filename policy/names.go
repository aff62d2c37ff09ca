package policy

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// glob is a name in which * stands for any run of characters.
type glob string

func (g glob) matches(name string) bool {
	head, rest, wild := strings.Cut(string(g), "*")
	if !wild {
		return name == head
	}
	name, ok := strings.CutPrefix(name, head)
	for ok {
		if head, rest, wild = strings.Cut(rest, "*"); !wild {
			return strings.HasSuffix(name, head)
		}
		_, name, ok = strings.Cut(name, head)
	}
	return false
}

// identifier is a pattern for one SQL name. One written without double quotes
// matches in any letter case, so that `table: [Orders]` cannot silently miss
// the table that an ORM created as "Orders".
type identifier struct {
	glob
	exact bool
}

func newIdentifier(text string) identifier {
	id := identifier{exact: strings.HasPrefix(text, `"`)}
	if id.exact {
		text = strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
	} else {
		text = strings.ToLower(text)
	}
	for len(text) > sqltext.MaxName {
		_, size := utf8.DecodeLastRuneInString(text)
		text = text[:len(text)-size]
	}
	id.glob = glob(text)
	return id
}

func (id identifier) matches(name string) bool {
	if !id.exact {
		name = strings.ToLower(name)
	}
	return id.glob.matches(name)
}

// among reports whether the pattern matches one of the names.
func (id identifier) among(names []string) bool { return slices.ContainsFunc(names, id.matches) }

const identifierSyntax = `("(?:[^"]|""){1,200}"|[^\s".,()]{1,200})`

var qualifiedName = regexp.MustCompile(`^(?:` + identifierSyntax + `\.)?` + identifierSyntax + `$`)

// namePattern is a table or function in a rule, with or without its schema.
type namePattern struct {
	text         string
	schema, name identifier
}

func (p *namePattern) UnmarshalText(text []byte) error {
	parts := qualifiedName.FindStringSubmatch(string(text))
	if parts == nil {
		return errors.New("write name or schema.name, without arguments; * stands for any characters")
	}
	*p = namePattern{text: parts[0], schema: newIdentifier(parts[1]), name: newIdentifier(parts[2])}
	return nil
}

func (p namePattern) String() string { return p.text }

// matches is Unknown when only the server's search_path could tell.
func (p namePattern) matches(n Name) Truth {
	switch {
	case !p.name.matches(n.Name):
		return False
	case p.schema.glob == "" || p.schema.glob == "*":
		return True
	case n.Schema == "":
		return Unknown
	default:
		return TruthOf(p.schema.matches(n.Schema))
	}
}

// schemaPattern is a schema in a rule.
type schemaPattern struct{ namePattern }

func (p *schemaPattern) UnmarshalText(text []byte) error {
	if p.namePattern.UnmarshalText(text) != nil || p.schema.glob != "" {
		return errors.New("write the name of a schema alone; schema.table belongs under table")
	}
	return nil
}
