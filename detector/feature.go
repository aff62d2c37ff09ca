package detector

// Feature is one yes-or-no fact about a text. The first [Findings] of them are
// findings: things that an injection leaves behind, each with a place in the
// text. Next come features of the text's form, for models trained on a user's
// data, and last those of the paper that pgmoat is compared with.
//
// Model files name their features, so these may be reordered and added to, but
// never renamed, removed or given another meaning.
type Feature uint16

// The findings.
const (
	OrTrue Feature = iota
	OrTrueLeads
	OrTrueFirst
	OrConstant
	OrComputed
	OrSession
	OrCovers
	OrBroad
	OrBare
	OrEveryRow
	AndConstant
	AndSwitch
	AndIdiom
	TestRetested
	SelfComparison
	EmptyValue
	SelfComputed
	Rejoin
	SumCancels
	TruthAsNumber

	ProbeTable
	ProbeFiltered
	ProbeEcho
	ProbeServer
	ProbeCatalog
	PeekHidden
	PeekColumn
	GuessSecret
	CaseConstant
	CaseSwitch
	CaseProbe
	CastToFail
	CastSubquery
	CastName
	ErrorTrap
	TrapSpliced
	OrdinalAfterValue
	OrdinalOutOfRange
	OrdinalUnmatched
	SortPeeks

	SubqueryConstant
	SubquerySample
	SubquerySecret
	SubqueryCatalog
	SubqueryServer
	SubquerySorts
	SubqueryPeeks
	ConcatSubquery
	ConcatEmpty
	Credentials
	ServerVersion
	CharCodes
	EncodedText

	SleepHidden
	HeavyWork
	StallSpliced
	FileAccess
	FileHidden
	Program
	NativeCode
	ReachHidden
	ReachSpliced
	CodeEncoded

	UnionTop
	UnionNested
	UnionNoTable
	UnionNamedRow
	UnionPadded
	UnionUnfiltered
	UnionUnrelated
	UnionAfterStar
	UnionAfterNothing
	UnionSecret
	UnionServer
	ArmPassword

	ReadThenChange
	ReadThenRead
	ReadThenDump
	DumpAfterNothing
	WriteThenWrite
	WriteThenDefine
	StackDestroys
	StackGrants
	StackPromotes
	StackRuns
	StackSnoops
	StackConstant
	StackLeftOpen
	StackCommented

	CommentCutsQuote
	CommentCutsBracket
	CommentCutsClause
	CommentCutsLine
	CommentCutsTail
	CommentBlank
	CommentTerse

	ToolConstant
	ToolAsks
	ToolPeeks
	ToolUnion
	ToolComment

	Unterminated
	TooDeep

	// Findings is the number of findings.
	Findings
)

var findings = [Findings]struct{ name, meaning string }{
	OrTrue:         {"or_true", "an always-true OR widens a filter"},
	OrTrueLeads:    {"or_true_leads", "an OR and an always-true test cut a filter in two"},
	OrTrueFirst:    {"or_true_first", "a filter starts with an always-true test and OR"},
	OrConstant:     {"or_constant", "a comparison of constants is ORed with a filter"},
	OrComputed:     {"or_computed", "a test that no row can change is ORed with a filter"},
	OrSession:      {"or_session", "a test of the session or the clock is ORed with a filter"},
	OrCovers:       {"or_covers", "an OR matches all that the test before it does, and more"},
	OrBroad:        {"or_broad", "an OR after a value adds a test that most rows pass"},
	OrBare:         {"or_bare", "an OR without brackets follows a value"},
	OrEveryRow:     {"or_every_row", "an OR after a value adds a test of a column that no row fails"},
	AndConstant:    {"and_constant", "constants are compared, or cancel out, at a value"},
	AndSwitch:      {"and_switch", "a filter holds a test of constants, as templates write"},
	AndIdiom:       {"and_idiom", "1=1 or a similar idiom follows a value"},
	TestRetested:   {"test_retested", "IS turns a comparison into one that nearly every row passes"},
	SelfComparison: {"self_comparison", "a whole filter compares a column with itself"},
	EmptyValue:     {"empty_value", "the value before an OR is empty or negative"},
	SelfComputed:   {"self_computed", "a filter compares a column with a copy of itself"},
	Rejoin:         {"rejoin", "a constant is compared with itself, as to use up the application's quote or bracket"},
	SumCancels:     {"sum_cancels", "two arbitrary numbers cancel out in place of a value"},
	TruthAsNumber:  {"truth_as_number", "a test that no row can change is cast to a number"},

	ProbeTable:        {"probe_table", "a filter asks a question about a whole other table"},
	ProbeFiltered:     {"probe_filtered", "a filter asks a question that has nothing to do with its rows"},
	ProbeEcho:         {"probe_echo", "a subquery selects a constant only to compare it with another"},
	ProbeServer:       {"probe_server", "a filter asks a question about the server or the login"},
	ProbeCatalog:      {"probe_catalog", "an application's filter asks the catalog a question after a value"},
	PeekHidden:        {"peek_hidden", "a test reads a subquery or the server piece by piece"},
	PeekColumn:        {"peek_column", "a test reads a column one character at a time"},
	GuessSecret:       {"guess_secret", "a test guesses at part of a secret column"},
	CaseConstant:      {"case_constant", "a CASE on constants steers a filter or the order of rows"},
	CaseSwitch:        {"case_switch", "a CASE tests constants, as templates write"},
	CaseProbe:         {"case_probe", "a CASE on another table or the server steers a filter or the order of rows"},
	CastToFail:        {"cast_to_fail", "text is cast to a number so that the error shows it"},
	CastSubquery:      {"cast_subquery", "a column of an unrelated subquery is cast to a number"},
	CastName:          {"cast_name", "a name or an address is cast to a number so that the error shows it"},
	ErrorTrap:         {"error_trap", "an expression is built to raise an error"},
	TrapSpliced:       {"trap_spliced", "a value is joined to, or a catalog is read with, an expression that is built to raise an error"},
	OrdinalAfterValue: {"ordinal_after_value", "ORDER BY a column number follows a value and ends the statement"},
	OrdinalOutOfRange: {"ordinal_out_of_range", "ORDER BY counts past the last column"},
	OrdinalUnmatched:  {"ordinal_unmatched", "ORDER BY numbers a column that is not selected"},
	SortPeeks:         {"sort_peeks", "rows are sorted by part of a password, or by a guess about the server"},

	SubqueryConstant: {"subquery_constant", "a subquery without a table stands for a value"},
	SubquerySample:   {"subquery_sample", "an unrelated subquery takes any row, or all rows, of a table as one value"},
	SubquerySecret:   {"subquery_secret", "an unrelated subquery reads a secret column"},
	SubqueryCatalog:  {"subquery_catalog", "an application's statement reads the catalog in a subquery"},
	SubqueryServer:   {"subquery_server", "a subquery reads the login or the name of the database"},
	SubquerySorts:    {"subquery_sorts", "an unrelated subquery stands in ORDER BY or LIMIT"},
	SubqueryPeeks:    {"subquery_peeks", "an unrelated subquery measures text or guesses at it"},
	ConcatSubquery:   {"concat_subquery", "a string is joined to an unrelated subquery or the login"},
	ConcatEmpty:      {"concat_empty", "an empty string is joined to a subquery, a CASE, a secret or facts about the server"},
	Credentials:      {"credentials", "an application's statement reads the server's passwords"},
	ServerVersion:    {"server_version", "an application's statement uses the server's version or paths as a value"},
	CharCodes:        {"char_codes", "text is spelled in character codes"},
	EncodedText:      {"encoded_text", "text is decoded from a constant"},

	SleepHidden:  {"sleep_hidden", "a delay is hidden in an expression"},
	HeavyWork:    {"heavy_work", "a filter does heavy work that has nothing to do with its rows"},
	StallSpliced: {"stall_spliced", "a value is joined to, or a catalog is read with, a delay or heavy work"},
	FileAccess:   {"file_access", "a statement reads or writes the server's files"},
	FileHidden:   {"file_hidden", "the server's files are reached from an application's statement, or outside its data"},
	Program:      {"program", "COPY runs a program on the server"},
	NativeCode:   {"native_code", "a function is bound to a system library"},
	ReachHidden:  {"reach_hidden", "a value or filter runs other SQL, reaches another server or controls this one"},
	ReachSpliced: {"reach_spliced", "a value is made of the server's own files, of other SQL, or of a call to another server"},
	CodeEncoded:  {"code_encoded", "SQL that is run from a string is encoded"},

	UnionTop:          {"union_top", "a UNION follows a filter with a value"},
	UnionNested:       {"union_nested", "a UNION in a subquery follows a filter with a value"},
	UnionNoTable:      {"union_no_table", "a UNION arm reads no table"},
	UnionNamedRow:     {"union_named_row", "a UNION arm adds a row of named constants"},
	UnionPadded:       {"union_padded", "a UNION arm is padded with NULLs or numbers"},
	UnionUnfiltered:   {"union_unfiltered", "a UNION arm has no filter, unlike the one before it"},
	UnionUnrelated:    {"union_unrelated", "a UNION arm shares no name with the one before it"},
	UnionAfterStar:    {"union_after_star", "a UNION arm lists columns to match SELECT *"},
	UnionAfterNothing: {"union_after_nothing", "the arm before a UNION is made to find nothing"},
	UnionSecret:       {"union_secret", "a UNION arm adds a secret column"},
	UnionServer:       {"union_server", "a UNION arm adds the catalog or facts about the server to an application's rows"},
	ArmPassword:       {"arm_password", "a later arm of a query adds a password to rows that had none"},

	ReadThenChange:   {"read_then_change", "a change is stacked after a query whose rows it discards"},
	ReadThenRead:     {"read_then_read", "a query is stacked after another"},
	ReadThenDump:     {"read_then_dump", "a query of a whole other table is stacked after a value"},
	DumpAfterNothing: {"dump_after_nothing", "a query of a whole other table is stacked after a value that is made to find nothing"},
	WriteThenWrite:   {"write_then_write", "a write to another table is stacked after a value"},
	WriteThenDefine:  {"write_then_define", "a change of schema is stacked after a value"},
	StackDestroys:    {"stack_destroys", "a statement that destroys data is stacked after a value"},
	StackGrants:      {"stack_grants", "a statement that gives privileges is stacked after a value"},
	StackPromotes:    {"stack_promotes", "a write to every row, or to rights or passwords, is stacked after a value"},
	StackRuns:        {"stack_runs", "DO or COPY is stacked after a value"},
	StackSnoops:      {"stack_snoops", "a delay, or a read of secrets or the server, is stacked after a value"},
	StackConstant:    {"stack_constant", "a query of constants is stacked after a value"},
	StackLeftOpen:    {"stack_left_open", "stacked statements end without a semicolon"},
	StackCommented:   {"stack_commented", "stacked statements end in a comment that says nothing"},

	CommentCutsQuote:   {"comment_cuts_quote", "a comment swallows a closing quote"},
	CommentCutsBracket: {"comment_cuts_bracket", "a comment swallows a closing bracket"},
	CommentCutsClause:  {"comment_cuts_clause", "a comment swallows the end of the statement"},
	CommentCutsLine:    {"comment_cuts_line", "a clause is commented out"},
	CommentCutsTail:    {"comment_cuts_tail", "a comment after a value swallows the rest of an expression, or later statements"},
	CommentBlank:       {"comment_blank", "an empty comment ends the statement"},
	CommentTerse:       {"comment_terse", "a comment of one word ends the statement"},

	ToolConstant: {"tool_constant", "a test of constants widens or sorts a query of the catalog"},
	ToolAsks:     {"tool_asks", "a query of the catalog asks, after a value, a question that has nothing to do with its rows"},
	ToolPeeks:    {"tool_peeks", "a query of the catalog reads other text one character at a time, or is sorted by a question"},
	ToolUnion:    {"tool_union", "a UNION arm pads a query of the catalog with NULLs, or replaces its rows"},
	ToolComment:  {"tool_comment", "a comment swallows a closing quote in a query of the catalog"},

	Unterminated: {"unterminated", "a string, name or comment is never closed"},
	TooDeep:      {"too_deep", "nesting is too deep to be read"},
}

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
