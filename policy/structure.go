package policy

import (
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

const updateOrDelete sqltext.CommandSet = 1<<sqltext.CmdUpdate | 1<<sqltext.CmdDelete

const (
	whySearchPath = "the schema of an unqualified name depends on search_path"
	whyField      = "the statement holds t.f, which calls the listed function f unless t has such a column"
)

func (m *matcher) requireStructure(v *verdict, f *Facts) {
	if m.MissingWhere != nil && f.Commands&updateOrDelete == 0 && !f.Dynamic {
		// The kind of statement settles this one without a parse.
		v.require(False.is(*m.MissingWhere), "")
		if v.Truth == False || m.tests&structureTests == testMissingWhere {
			return
		}
	}
	switch {
	case f.Structure == nil:
		v.require(Unknown, "the statement was not parsed")
		v.needsStructure = true
	case m.every:
		m.requireEveryStatement(v, f)
	default:
		v.require(m.anyStatementHolds(f))
	}
}

// requireEveryStatement also tries alone each statement that needs the excuse.
// Otherwise one that names nothing, such as DROP ROLE, would share its neighbour's.
func (m *matcher) requireEveryStatement(v *verdict, f *Facts) {
	statements := f.Structure.Statements
	v.require(m.statementsHold(statements, f))
	if len(statements) > 1 {
		m.requireEach(v, statements, f)
	}
	for i := range statements {
		m.requireEach(v, statements[i].Parts, f)
	}
}

func (m *matcher) requireEach(v *verdict, statements []Statement, f *Facts) {
	for i := 0; i < len(statements) && v.Truth != False; i++ {
		one := statements[i : i+1]
		if one[0].Commands&^sqltext.TransactionControl != 0 && m.excuses.statementHolds(one, f).Truth != False {
			v.require(m.statementsHold(one, f))
		}
	}
}

// anyStatementHolds looks for one statement that meets all the conditions, so
// that `SELECT * FROM a; DELETE FROM b` is no DELETE on a.
func (m *matcher) anyStatementHolds(f *Facts) (Truth, string) {
	best, why := False, ""
	for i := range f.Structure.Statements {
		v := m.statementHolds(f.Structure.Statements[i:i+1], f)
		if v.Truth == True {
			return True, ""
		}
		if v.Truth == Unknown {
			best, why = Unknown, v.why
		}
	}
	return best, why
}

// statementHolds tries the conditions on kind and structure on a list of one statement.
func (m *matcher) statementHolds(one []Statement, f *Facts) verdict {
	v := verdict{Truth: True}
	if s := &one[0]; m.Statement != nil {
		v.require(m.commandsHold(s.Commands, s.Gap != nil && s.Gap.AnyName && f.Dynamic), "the statement builds SQL at run time")
	}
	v.require(m.statementsHold(one, f))
	return v
}

func (m *matcher) statementsHold(statements []Statement, f *Facts) (Truth, string) {
	tables, written, functions := m.newTally(), m.newTally(), m.newTally()
	schemas, missingWhere, why := m.newTally(), False, whySearchPath
	for i := range statements {
		s := &statements[i]
		tables.addNames(m.Table, s.Tables, s.Gap)
		written.addNames(m.WritesTable, s.Written, s.Gap)
		functions.addNames(m.Function, s.Functions, s.Gap)
		if !m.every && m.mayCall(s.Fields) {
			functions.add(Unknown)
			why = whyField
		}
		if m.Schema != nil {
			m.addSchemas(&schemas, s, f)
		}
		missingWhere = missingWhere.or(m.lacksWhere(s, f.Dynamic))
		if s.Gap != nil {
			why = s.Gap.Reason
		}
	}
	t := tables.result(m.Table != nil).and(written.result(m.WritesTable != nil)).
		and(functions.result(m.Function != nil)).and(schemas.result(m.Schema != nil))
	if m.MissingWhere != nil {
		t = t.and(missingWhere.is(*m.MissingWhere))
	}
	return t, why
}

// mayCall leaves out a bare *, or it would match every qualified column.
func (m *matcher) mayCall(fields []Name) bool {
	return slices.ContainsFunc(m.Function, func(p namePattern) bool {
		return p.name.glob != "*" && slices.ContainsFunc(fields, func(field Name) bool { return p.name.matches(field.Name) })
	})
}

func (m *matcher) lacksWhere(s *Statement, dynamic bool) Truth {
	kinds := updateOrDelete
	if m.commands&kinds != 0 {
		kinds &= m.commands
	}
	if s.MissingWhere&kinds == 0 && s.Gap != nil && (s.Gap.AnyName && dynamic || s.Gap.MayLackWhere&kinds != 0) {
		return Unknown
	}
	return TruthOf(s.MissingWhere&kinds != 0)
}

// tally combines what a list says about each name of a statement.
type tally struct {
	every     bool
	some, all Truth
}

func (m *matcher) newTally() tally { return tally{every: m.every, some: False, all: True} }

func (t *tally) add(isListed Truth) { t.some, t.all = t.some.or(isListed), t.all.and(isListed) }

// addGap accounts for names that may be there, unseen.
func (t *tally) addGap(mayBeListed bool) {
	t.all = t.all.and(Unknown)
	if mayBeListed {
		t.some = t.some.or(Unknown)
	}
}

// result asks for one listed name even in an `unless`: a list of tables must
// not excuse `SELECT pg_sleep(9)`.
func (t *tally) result(tested bool) Truth {
	switch {
	case !tested:
		return True
	case t.every:
		return t.some.and(t.all)
	default:
		return t.some
	}
}

func (t *tally) addNames(patterns []namePattern, names []Name, gap *Gap) {
	if patterns == nil {
		return
	}
	for _, name := range names {
		isListed := False
		for i := range patterns {
			isListed = isListed.or(patterns[i].matches(name))
		}
		t.add(isListed)
	}
	if gap != nil {
		t.addGap(gap.AnyName || slices.ContainsFunc(patterns, func(p namePattern) bool { return p.name.among(gap.Names) }))
	}
}

func (m *matcher) listsSchema(schema string) bool {
	return slices.ContainsFunc(m.Schema, func(p schemaPattern) bool { return p.name.matches(schema) })
}

func (m *matcher) addSchemas(t *tally, s *Statement, f *Facts) {
	for _, schema := range s.Schemas {
		t.add(TruthOf(m.listsSchema(schema)))
	}
	for _, function := range s.Functions {
		if function.Schema != "" {
			t.add(TruthOf(m.listsSchema(function.Schema)))
		}
	}
	for _, table := range s.Tables {
		t.add(m.listsSchemaOf(table, f))
	}
	if gap := s.Gap; gap != nil {
		t.addGap(gap.AnyName || gap.AnySchema || slices.ContainsFunc(gap.Names, func(name string) bool {
			return m.listsSchema(name) || m.listsSchemaOf(Name{Name: name}, f) != False
		}))
	}
}

func (m *matcher) listsSchemaOf(table Name, f *Facts) Truth {
	switch {
	case table.Schema != "":
		return TruthOf(m.listsSchema(table.Schema))
	case strings.HasPrefix(table.Name, "pg_"):
		return TruthOf(m.listsSchema("pg_catalog"))
	}
	candidates := m.newTally()
	for _, path := range [...][]string{m.searchPath, f.SearchPath} {
		for _, schema := range path {
			if schema == "$user" {
				schema = f.User
			}
			candidates.add(TruthOf(m.listsSchema(schema)))
		}
	}
	// The server's default path starts with the schema named after the role.
	if candidates.some != candidates.all || candidates.some == False && f.User != "" && m.listsSchema(f.User) {
		return Unknown
	}
	return candidates.some
}
