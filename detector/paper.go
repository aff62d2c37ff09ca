package detector

import (
	"bytes"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
)

// paperWords are the 82 features of Cumi-Guzman, Espinosa-Chim, Orozco-del-Castillo
// and Recio-García, "Counterfactual Explanation of a Classification Model for
// Detecting SQL Injection Attacks" (ICCBR 2024 workshops, CC BY 4.0), Table 1.
// Each is set by any of its words, standing whole between spaces. That is the
// rule that their published vectors follow; under it, phrases never match, and
// the paper does not define the last two.
var paperWords = [82]string{
	"select", "union", "update", "set", "alter", "where", "like", "from", "table", "database",
	"drop", "delete", "insert", "and or", "null", "=", "information_schema", "user", "version", "load_file",
	"save", "! # % $ \x00 \x01 \x02 \x03 \x04 @", "&", "|", ",", ";", `\`, "+ - * /", "commit rollback grant revoke declare remove", ";",
	"/* */", `\x`, `\u`, "connection", "xor", "", "file load_file load_data_infile into_outfile into_dumpfile", "os exec", "string", "substr",
	"substring", "mid", "asc", "<", ">", `"`, `""`, "exists", "floor", "rand",
	"group", "order", "lenght", "ascii", "if", "count", "sleep", "between", "values", "delay",
	"wait", "benchmark", "indentity_insert", "", "username password", "user pass", ")", "limit", "concat", "ne",
	"find", "eq gt gte lt it lte ite in nin", "mod regex text", "return", "", "exists", "create", "show", "collection", "while",
}

var paperFeatures = func() map[string][]Feature {
	table := map[string][]Feature{}
	for i, words := range paperWords {
		for word := range strings.FieldsSeq(words) {
			table[word] = append(table[word], FirstPaper+Feature(i))
		}
	}
	return table
}()

// addPaper adds the paper's features, which read inside strings and comments too.
func addPaper(t *sqlsyntax.Text, set *Set) {
	t.ReadAllValues()
	var buffer nameBuffer
	for word := range bytes.FieldsSeq(t.SQL) {
		lowered, _ := lastPart(buffer[:copy(buffer[:], word)])
		for _, f := range paperFeatures[string(lowered)] {
			set.Add(f)
		}
	}
}
