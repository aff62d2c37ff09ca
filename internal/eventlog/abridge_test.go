package eventlog

import (
	"strings"
	"testing"
)

func TestAbridgeKeepsTheTablesWithinItsLimit(t *testing.T) {
	list := "select ( select a from inner ) , " + strings.Repeat("é , ", 50)
	for shape, ending := range map[string]string{
		"select a from t":         "select a from t",
		list + "b from t where c": "… from t where c",
		list + "b from t where " + strings.Repeat("c and ", 50): cutMark,
		list: cutMark,
	} {
		if got := Abridge(shape, 80); len(got) > 80 || !strings.HasSuffix(got, ending) || strings.Contains(shape, " from t") != strings.Contains(got, " from t") {
			t.Errorf("%q became %q", shape, got)
		}
	}
}
