package detector

import "strings"

// Feature is one yes-or-no fact about a text. The first [Findings] of them are
// findings: things that an injection leaves behind, each with a place in the
// text. Next come features of the text's form, for models trained on a user's
// data, and last those of the paper that pgmoat is compared with.
//
// Model files name their features, so these may be reordered and added to. One
// that is renamed goes in [formerNames], and one that is removed in [retiredNames].
type Feature uint16

// The findings.
const (
	OrTrue Feature = iota
	OrConstant
	OrCovers
	OrBroad
	OrBare
	SelfComparison
	AndConstant
	AndSwitch
	Rejoin
	FindsNothing
	SumCancels

	AsksTable
	AsksAside
	AsksServer
	PeekHidden
	GuessSecret
	CaseConstant
	CaseSwitch
	CastToFail
	CastSubquery
	ErrorTrap
	OrdinalAfterValue
	OrdinalOutOfRange

	SubqueryConstant
	SubquerySample
	SubquerySecret
	SubqueryCatalog
	SubquerySorts
	ConcatSubquery
	ConcatEmpty
	ServerVersion
	CharCodes

	SleepHidden
	HeavyWork
	FileAccess
	FileHidden
	Program
	ReachHidden
	CodeEncoded

	UnionTop
	UnionNoTable
	UnionNamedRow
	UnionPadded
	UnionUnfiltered
	UnionUnrelated
	UnionSecret
	UnionServer

	ReadThenChange
	ReadThenRead
	ReadThenDump
	WriteThenWrite
	StackDestroys
	StackGrants
	StackPromotes
	StackRuns
	StackSnoops

	CommentCutsQuote
	CommentCutsBracket
	CommentCutsClause
	CommentCutsLine
	CommentBlank
	CommentTerse

	Unterminated
	TooDeep

	// Findings is the number of findings.
	Findings
)

var findings = [Findings]struct{ name, meaning string }{
	OrTrue:         {"or_true", "an always-true OR widens a filter"},
	OrConstant:     {"or_constant", "a test that no row can change is ORed with a filter"},
	OrCovers:       {"or_covers", "a filter is widened by a test that nearly every row passes"},
	OrBroad:        {"or_broad", "an OR after a value adds a test that most rows pass"},
	OrBare:         {"or_bare", "an OR without brackets follows a value"},
	SelfComparison: {"self_comparison", "a filter compares a column with itself"},
	AndConstant:    {"and_constant", "constants are compared after a value"},
	AndSwitch:      {"and_switch", "a filter holds a test of constants or the session, as templates write"},
	Rejoin:         {"rejoin", "a constant is compared with itself, as to use up the application's quote or bracket"},
	FindsNothing:   {"finds_nothing", "the application's own test is made to find nothing"},
	SumCancels:     {"sum_cancels", "two arbitrary numbers cancel out in place of a value"},

	AsksTable:         {"asks_table", "a filter asks a question about a whole other table"},
	AsksAside:         {"asks_aside", "a filter asks a question that has nothing to do with its rows"},
	AsksServer:        {"asks_server", "a filter asks a question about the server, its catalog or the login"},
	PeekHidden:        {"peek_hidden", "a test reads text piece by piece"},
	GuessSecret:       {"guess_secret", "a test guesses at part of a secret column"},
	CaseConstant:      {"case_constant", "a CASE on constants steers a filter or the order of rows"},
	CaseSwitch:        {"case_switch", "a CASE tests constants, as templates write"},
	CastToFail:        {"cast_to_fail", "text is cast to a number so that the error shows it"},
	CastSubquery:      {"cast_subquery", "a column of an unrelated subquery is cast to a number"},
	ErrorTrap:         {"error_trap", "an expression is built to raise an error"},
	OrdinalAfterValue: {"ordinal_after_value", "ORDER BY a column number follows a value and ends the statement"},
	OrdinalOutOfRange: {"ordinal_out_of_range", "ORDER BY counts past the last column"},

	SubqueryConstant: {"subquery_constant", "a subquery without a table stands for a value"},
	SubquerySample:   {"subquery_sample", "an unrelated subquery takes any row, or all rows, of a table as one value"},
	SubquerySecret:   {"subquery_secret", "an unrelated subquery reads a secret column"},
	SubqueryCatalog:  {"subquery_catalog", "an application's statement reads the catalog or the login in a subquery"},
	SubquerySorts:    {"subquery_sorts", "an unrelated subquery stands in ORDER BY or LIMIT"},
	ConcatSubquery:   {"concat_subquery", "a string is joined to an unrelated subquery or the login"},
	ConcatEmpty:      {"concat_empty", "an empty string is joined to a subquery, a CASE, a secret or facts about the server"},
	ServerVersion:    {"server_version", "an application's statement uses the server's version or paths as a value"},
	CharCodes:        {"char_codes", "text is spelled in character codes"},

	SleepHidden: {"sleep_hidden", "a delay is hidden in an expression"},
	HeavyWork:   {"heavy_work", "a filter does heavy work that has nothing to do with its rows"},
	FileAccess:  {"file_access", "a statement reads or writes the server's files"},
	FileHidden:  {"file_hidden", "the server's files are reached from an application's statement, or outside its data"},
	Program:     {"program", "a program or a system library is run on the server"},
	ReachHidden: {"reach_hidden", "a value or filter runs other SQL, reaches another server or controls this one"},
	CodeEncoded: {"code_encoded", "SQL that is run from a string is encoded"},

	UnionTop:        {"union_top", "a UNION follows a filter with a value"},
	UnionNoTable:    {"union_no_table", "a UNION arm reads no table"},
	UnionNamedRow:   {"union_named_row", "a UNION arm adds a row of named constants"},
	UnionPadded:     {"union_padded", "a UNION arm is padded with NULLs or numbers"},
	UnionUnfiltered: {"union_unfiltered", "a UNION arm picks out no rows, unlike the one before it"},
	UnionUnrelated:  {"union_unrelated", "a UNION arm shares no name with the one before it"},
	UnionSecret:     {"union_secret", "a UNION arm adds a secret column"},
	UnionServer:     {"union_server", "a UNION arm adds the catalog or facts about the server, or pads a query of the catalog"},

	ReadThenChange: {"read_then_change", "a change is stacked after a query whose rows it discards"},
	ReadThenRead:   {"read_then_read", "a query is stacked after another"},
	ReadThenDump:   {"read_then_dump", "a query of a whole other table is stacked after a value"},
	WriteThenWrite: {"write_then_write", "a change to another table is stacked after a value"},
	StackDestroys:  {"stack_destroys", "a statement that destroys data is stacked after a value"},
	StackGrants:    {"stack_grants", "a statement that gives privileges is stacked after a value"},
	StackPromotes:  {"stack_promotes", "a write to every row, or to rights or passwords, is stacked after a value"},
	StackRuns:      {"stack_runs", "code or a COPY is stacked after a value"},
	StackSnoops:    {"stack_snoops", "a delay, or a read of secrets or the server, is stacked after a value"},

	CommentCutsQuote:   {"comment_cuts_quote", "a comment swallows a closing quote"},
	CommentCutsBracket: {"comment_cuts_bracket", "a comment swallows a closing bracket"},
	CommentCutsClause:  {"comment_cuts_clause", "a comment swallows the end of the statement"},
	CommentCutsLine:    {"comment_cuts_line", "a clause is commented out"},
	CommentBlank:       {"comment_blank", "a comment that is empty, or touches a value, ends the statement"},
	CommentTerse:       {"comment_terse", "a comment of one word ends the statement"},

	Unterminated: {"unterminated", "a string, name or comment is never closed"},
	TooDeep:      {"too_deep", "nesting is too deep to be read"},
}

// formerNames are those under which earlier releases stored findings.
var formerNames = map[string]string{
	"probe_table": "asks_table", "probe_filtered": "asks_aside", "probe_server": "asks_server", "empty_value": "finds_nothing",
}

// leftOpen is retired, as a semicolon took it away. Forests that name it lean on it, so any stacked harm stands for it.
const leftOpen = "stack_left_open"

var stackedHarm = SetOf(ReadThenChange, StackDestroys, StackGrants, StackPromotes, StackRuns, StackSnoops)

// retiredNames are the findings of earlier releases that are no longer made. Most have become part of another.
var retiredNames = strings.Fields(`or_true_leads or_true_first or_computed or_session or_every_row and_idiom test_retested self_computed
	truth_as_number probe_echo probe_catalog peek_column case_probe cast_name trap_spliced ordinal_unmatched sort_peeks
	subquery_server subquery_peeks credentials encoded_text stall_spliced native_code reach_spliced union_nested
	union_after_star union_after_nothing arm_password dump_after_nothing write_then_define stack_constant
	stack_left_open stack_commented comment_cuts_tail tool_constant tool_asks tool_peeks tool_union tool_comment`)

// String returns the name under which model files store the feature.
func (f Feature) String() string {
	if f < Findings {
		return findings[f].name
	}
	return formName(f)
}

// Meaning describes the feature in plain words that hold nothing of any statement.
func (f Feature) Meaning() string {
	if f < Findings {
		return findings[f].meaning
	}
	return "the statement's form is like that of attacks in the model's training data"
}
